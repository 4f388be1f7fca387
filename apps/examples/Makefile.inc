# Each scenario, and each source, goes beside its program in examples/.
examples/%: apps/examples/%
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $< $@
