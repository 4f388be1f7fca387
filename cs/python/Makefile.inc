# The Python module.  It lies beside the bundled programs, with a link to the library that it loads.

pymoduledir = $(pkglibexecdir)/python/porel
PYMODULE_FILES = __init__.py _library.py _sites.py _types.py _values.py py.typed
pymodule_DATA = $(addprefix libexec/porel/python/porel/,$(PYMODULE_FILES))
noinst_DATA += libexec/porel/python/porel/libporel-cs.so.0
EXTRA_DIST += $(addprefix cs/python/porel/,$(PYMODULE_FILES))
CLEANFILES += $(pymodule_DATA) libexec/porel/python/porel/libporel-cs.so.0

$(pymodule_DATA): libexec/porel/python/%: cs/python/%
	$(COPY)

libexec/porel/python/porel/libporel-cs.so.0: cs/libporel-cs.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && ln -sf ../../../../cs/.libs/libporel-cs.so.0 $@

install-data-hook:
	ln -sf "$$(realpath -ms --relative-to='$(pymoduledir)' '$(libdir)')/libporel-cs.so.0" \
	  '$(DESTDIR)$(pymoduledir)/libporel-cs.so.0'

uninstall-hook:
	rm -rf '$(DESTDIR)$(pymoduledir)'

examples_DATA += examples/gossip.py examples/gossip.scenario
EXTRA_DIST += apps/examples/gossip.py apps/examples/gossip.scenario
examples/%.py: apps/examples/%.py
	$(COPY)
