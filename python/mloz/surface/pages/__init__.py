"""The reports: every plot and table of `mloz surface`. The numbers come from elsewhere."""
