# The Fortran compiler links, since it knows its own run-time library.
host_check: host/c_check.c libmloz.a
	$(CC) $(CFLAGS) -Iinclude -c $< -o c_check.o
	$(COMPILE) $(C_MAIN) c_check.o libmloz.a $(LIBRARIES) -o $@
