/* Circular lists whose links live in their members.  A link that is in no list is zeroed. */
#pragma once

#include <glib.h>

typedef struct SimLink
{
  struct SimLink *next;
  struct SimLink *prev;
} SimLink;

#define SIM_LINK_OWNER(link, Type, member) ((Type *) ((char *) (link) - (offsetof (Type, member))))

static inline void
sim_list_init (SimLink *list)
{
  list->next = list->prev = list;
}

static inline gboolean
sim_list_is_empty (const SimLink *list)
{
  return list->next == list;
}

static inline void
sim_list_append (SimLink *list, SimLink *link)
{
  link->next = list;
  link->prev = list->prev;
  list->prev->next = link;
  list->prev = link;
}

static inline gboolean
sim_link_is_listed (const SimLink *link)
{
  return link->next != NULL;
}

/* Does nothing to a link that is in no list. */
static inline void
sim_link_remove (SimLink *link)
{
  if (!sim_link_is_listed (link))
    return;
  link->prev->next = link->next;
  link->next->prev = link->prev;
  link->next = link->prev = NULL;
}
