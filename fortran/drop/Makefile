# mo_mloz as plain sources.
#   make         builds libmloz.a and the .mod files
#   make check   proves this compiler and these flags against answers from mloz's NumPy engine
# FC, FFLAGS, CC and NETCDF_LIBS may be set. Run `make clean` after changing them.
ifeq ($(origin FC),default)
FC = gfortran
endif
FFLAGS ?= -O3 -fopenmp
NETCDF_LIBS ?= $(shell nc-config --libs)

# Fused multiply-add can make a column's bits depend on its place in a block. Other compilers need their own flag.
NO_CONTRACTION ?= $(shell $(FC) -ffp-contract=off -fsyntax-only src/mloz_base.f90 >/dev/null 2>&1 && echo -ffp-contract=off)
COMPILE := $(FC) $(NO_CONTRACTION) $(FFLAGS)
SOURCES := $(addprefix src/,$(shell cat src/sources.txt))
OBJECTS := $(notdir $(SOURCES:.f90=.o))
vpath %.f90 $(sort $(dir $(SOURCES)))
STAND_INS := $(wildcard host/*_stand_ins.f90)
ADAPTER := $(filter-out $(STAND_INS),$(wildcard host/*.f90))
C_CHECK := $(patsubst host/%.c,%,$(wildcard host/*.c))

# The sources are listed in the order of their modules.
.NOTPARALLEL:
.PHONY: check clean

libmloz.a: $(OBJECTS)
	$(AR) rcs $@ $^

%.o: %.f90
	$(COMPILE) -c $< -o $@

self_check: check/self_check.f90 $(STAND_INS) $(ADAPTER) libmloz.a
	$(COMPILE) $^ $(LDFLAGS) $(NETCDF_LIBS) -o $@

# The Fortran compiler links, since it knows its own run-time library.
c_check: host/c_check.c libmloz.a
	$(CC) $(CFLAGS) -Iinclude -c $< -o c_check.o
	$(COMPILE) c_check.o libmloz.a $(LDFLAGS) $(NETCDF_LIBS) -o $@

check: self_check $(C_CHECK)
	for program in $^; do ./$$program || exit 1; done

clean:
	rm -f *.o *.mod libmloz.a self_check c_check
