# Each compiler's flags, chosen by what it says of itself, so that wrappers such as mpif90 and ftn work too.
# Those of nvfortran, Cray and NAG come from their manuals and have not been tried.
#
# NO_CONTRACTION turns off fused multiply-add and reordering, which make a column's bits depend on its place in a block.
# C_MAIN is needed to link a program whose main function is C's.
ifeq ($(origin FC),default)
FC = gfortran
endif
IDENTITY := $(shell ($(FC) --version; $(FC) -V) 2>&1 </dev/null)

OPTIMISE = -O3
POSITION_INDEPENDENT = -fPIC
ifneq ($(findstring GNU Fortran,$(IDENTITY)),)
OPENMP = -fopenmp
NO_CONTRACTION ?= -ffp-contract=off
else ifneq ($(findstring Intel,$(IDENTITY)),)
OPENMP = -qopenmp
NO_CONTRACTION ?= -fp-model=precise -no-fma
C_MAIN = -nofor-main
else ifneq ($(findstring nvfortran,$(IDENTITY)),)
OPENMP = -mp
NO_CONTRACTION ?= -Kieee -Mnofma
C_MAIN = -Mnomain
else ifneq ($(findstring Cray Fortran,$(IDENTITY)),)
OPTIMISE = -O2
OPENMP = -homp
NO_CONTRACTION ?= -hfp0 -hflex_mp=intolerant
else ifneq ($(findstring NAG Fortran,$(IDENTITY)),)
OPENMP = -openmp
POSITION_INDEPENDENT = -PIC
NO_CONTRACTION ?= -Wc,-ffp-contract=off
else ifneq ($(findstring flang,$(IDENTITY)),)
OPENMP = -fopenmp
NO_CONTRACTION ?= -ffp-contract=off
else ifeq ($(origin NO_CONTRACTION)$(filter clean,$(MAKECMDGOALS)),undefined)
$(error $(FC) is missing or unknown to mloz; set FC, or set NO_CONTRACTION to its flags against fused multiply-add)
endif
