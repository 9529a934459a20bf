# Builds an example host against a source drop: make HOST=icon DROP=/path/to/drop BUILD=/path/to/folder
HOST ?= icon
FFLAGS ?= -O2 -fopenmp
HOST_FLAGS := $(if $(filter um,$(HOST)),-fdefault-real-8 -fdefault-double-8 -fdefault-integer-8)
# The host with ICON's conventions calls the library itself.
ADAPTER_um := check/um_stand_ins.f90 host/mloz_um_mod.f90
SOURCES := $(addprefix $(DROP)/,$(ADAPTER_$(HOST))) toy_model.f90 $(HOST)_host.f90

$(BUILD)/$(HOST)_host: $(SOURCES) $(DROP)/libmloz.a
	mpifort $(FFLAGS) $(HOST_FLAGS) -J$(BUILD) -I$(DROP) $^ $(shell nc-config --libs) -o $@
