/* teller [TRANSACTIONS]: has the coordinator on node 1 run each, and asks until it has an answer.
 */
#include "commit.h"

int
main (int argc, char *argv[])
{
  const long count = argc > 1 ? strtol (argv[1], NULL, 10) : 3;
  const CsAddress coordinator = cs_address (1, "coordinator", CS_ANY_CNO);

  CS_ASSERT (cs_begin (NULL) == CS_OK);
  for (int tno = 1; tno <= count; tno++)
    {
      Word outcome;
      char text[32];

      while ((outcome = ask (coordinator, RUN, tno, PATIENCE)) == NOTHING)
        cs_sleep (CS_MSEC (100));
      snprintf (text, sizeof text, "%s %d", words[outcome], tno);
      cs_note ("told", text);
      puts (text);
    }
  return 0;
}
