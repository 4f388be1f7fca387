# pytest runs everything: the system tests, and each Check program tests/unit/test-*.

check_LIBRARIES += tests/unit/libmain.a
tests_unit_libmain_a_SOURCES = tests/unit/main.c tests/unit/suite.h
UNIT_LIBS = tests/unit/libmain.a $(CHECK_LIBS) $(GLIB_LIBS)

EXTRA_DIST += tests/conftest.py tests/harness.py tests/pytest.ini tests/unit/test_check.py \
	tests/system

# EFFORT is quick, normal or full: how many seeds the tests take.
EFFORT = normal
PYTEST_FLAGS = -n auto

check-local: all
	POREL_BUILD='$(abs_builddir)' POREL_EFFORT='$(EFFORT)' POREL_CFLAGS='$(SANITIZER_FLAGS)' \
	  $(PYTHON) -B -m pytest $(PYTEST_FLAGS) $(srcdir)/tests
