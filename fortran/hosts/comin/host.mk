#   make plugin COMIN=FOLDER   builds libmloz_comin.so, with the compiler that built ICON
# FOLDER is externals/comin/build in ICON's build folder, or any other place above ComIn's module files and library.
COMIN_MODULES ?= $(dir $(firstword $(shell find "$(COMIN)/" -iname comin_plugin_interface.mod)))
COMIN_LIBS ?= $(firstword $(shell find "$(COMIN)/" -name libcomin.a)) -lstdc++

# The check's NWP physics stands for an ICON that was changed to read the field, which the plugin must be told.
CHECK_ARGUMENTS = "allow_unsafe = .true., radiation_reads_o3 = .true."

.PHONY: plugin refusal
plugin: libmloz.a
	@test -n "$(COMIN)" && test -n "$(COMIN_MODULES)" || { echo "Set COMIN to ICON's externals/comin/build."; exit 1; }
	mkdir -p plugin
	cd plugin && $(COMPILE) -shared -I.. -I$(abspath $(COMIN_MODULES)) $(addprefix ../,$(filter host/%,$(HOST_SOURCES))) \
	  ../libmloz.a $(foreach item,$(COMIN_LIBS),$(or $(realpath $(item)),$(item))) $(LIBRARIES) -o ../libmloz_comin.so

check: refusal
refusal: host_check
	./host_check $(CHECK_ARGUMENTS) "&RUN_NML DTIME=600, IFORCING=3, IRAD_O3=0, /" 2>&1 | grep -q "would not see"
	@rm -f NAMELIST_ICON_output_atm
