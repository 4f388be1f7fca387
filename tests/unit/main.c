#include "tests/unit/suite.h"

#include <stdlib.h>

int
main (void)
{
  SRunner *runner = srunner_create (test_suite ());

  srunner_run_all (runner, CK_ENV);
  const int passed = srunner_ntests_run (runner) > 0 && srunner_ntests_failed (runner) == 0;
  srunner_free (runner);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
