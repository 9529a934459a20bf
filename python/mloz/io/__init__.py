"""Reading model output, writing CF files, and replacing files safely."""
