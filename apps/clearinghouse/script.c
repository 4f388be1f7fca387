#include "apps/clearinghouse/script.h"

guint16
script_parse_node (const char *word)
{
  guint64 node;

  return g_ascii_string_to_unsigned (word, 10, SCRIPT_DRIVER_NODE + 1, G_MAXUINT16, &node, NULL)
             ? node
             : 0;
}

guint16
script_new_server (const Command *command)
{
  const char *verb = command->words[0];

  return command->n_words == 4
                 && (commands_word_is (verb, "FOUND") || commands_word_is (verb, "ADDSERVER"))
             ? script_parse_node (command->words[2])
             : 0;
}
