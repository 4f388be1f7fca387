#include "apps/clearinghouse/objects.h"

/* The most that one request makes. */
#define OBJECTS_PER_UPDATE 4

static void
describe (const Replica *replica, Object *object, gint64 id, const char *claim, gboolean bound)
{
  object->id = id;
  object->displaced = !bound && cells_number (replica, CELL_NAME, 0, claim, NULL) != id;
  if (object->displaced)
    g_snprintf (object->local, sizeof object->local, "%s~%0*" G_GINT64_MODIFIER "x", claim,
                DISPLACED_DIGITS, id);
  else
    g_strlcpy (object->local, claim, sizeof object->local);
}

static gboolean
find_displaced (const Replica *replica, const char *local, gint64 id, Object *object)
{
  g_auto (Cell) cell = { .kind = CELL_OBJECT, .object = id };
  Object found = { 0 };

  cells_get (replica, &cell);
  if (cell.number == 0)
    return FALSE;

  g_autofree char *claim = cell_text (&cell);
  describe (replica, &found, id, claim, FALSE);
  if (!g_str_equal (found.local, local))
    return FALSE;
  *object = found;
  return TRUE;
}

gboolean
object_find (const Replica *replica, const char *name, Object *object)
{
  g_autofree char *local = name_local (name);
  gint64 id = local_displaced_object (local);
  const char *claim;

  *object = (Object){ 0 };
  if (id != 0)
    return find_displaced (replica, local, id, object);

  g_autoptr (GVariant) row = store_row (
      replica->store, "(xs)", "SELECT object, claim FROM binding WHERE domain = ? AND local = ?",
      "(ss)", replica->domain, local);
  if (row == NULL)
    return FALSE;
  g_variant_get (row, "(x&s)", &id, &claim);
  object->alias = !g_str_equal (claim, local);
  describe (replica, object, id, claim, !object->alias);
  return TRUE;
}

int
property_type (const Replica *replica, gint64 object, const char *property)
{
  return (int) cells_number (replica, CELL_PROPERTY, object, property, NULL) - 1;
}

char *
property_text (const Replica *replica, gint64 object, const char *property)
{
  g_auto (Cell) cell = { .kind = CELL_PROPERTY, .object = object, .key = property };

  cells_get (replica, &cell);
  return cell.number == 1 + CH_INDIVIDUAL ? cell_text (&cell) : NULL;
}

gboolean
group_has (const Replica *replica, gint64 object, const char *property, const char *member)
{
  return cells_number (replica, CELL_MEMBER, object, property, member) != 0
         && property_type (replica, object, property) == CH_GROUP;
}

void
update_init (Update *self, const Replica *replica, const Request *request)
{
  guint64 first = (guint64) request->client + (guint64) request->serial * OBJECTS_PER_UPDATE;

  *self = (Update){ .replica = replica,
                    .serial = cells_head (replica) + 1,
                    .time = request->time,
                    .next_object = (gint64) (first % (G_MAXINT64 / 2)) + 1 };
  self->next_object += OBJECT_PROPERTY_REGISTRY;
}

void
update_put (Update *self, Cell cell)
{
  cell.time = self->time;
  if (cells_merge (self->replica, &cell, self->serial, 0))
    self->outdated = TRUE;
}

static gint64
generation_of (const Update *self, CellKind kind, gint64 object, const char *key)
{
  g_auto (Cell) cell = { .kind = kind, .object = object, .key = key };

  cells_get (self->replica, &cell);
  return MIN (cell.generation, GENERATION_REMOVED - 2);
}

void
update_bind (Update *self, const char *name, gint64 object)
{
  g_autofree char *local = name_local (name);
  gint64 generation = generation_of (self, CELL_NAME, 0, local) + 1;

  /* Odd while bound and even while free, so that a claim never ties with a removal. */
  if (generation % 2 != (object != 0))
    generation++;
  update_put (
      self, (Cell){ .kind = CELL_NAME, .key = local, .generation = generation, .number = object });
}

void
update_claim (Update *self, const char *name, gint64 object)
{
  g_autofree char *local = name_local (name);

  update_bind (self, local, object);
  update_put (self, (Cell){ .kind = CELL_OBJECT,
                            .object = object,
                            .generation = generation_of (self, CELL_OBJECT, object, NULL) + 1,
                            .number = 1,
                            .data = local,
                            .size = strlen (local) });
}

gint64
update_add_object (Update *self, const char *name)
{
  Object existing;

  if (object_find (self->replica, name, &existing))
    return 0;
  update_claim (self, name, self->next_object);
  return self->next_object++;
}

void
update_remove_object (Update *self, const Object *object)
{
  g_autoptr (GVariant) names = store_rows (
      self->replica->store, "(s)",
      "SELECT key FROM cell INDEXED BY name_by_object WHERE domain = ? AND kind = 1 AND number = ?",
      "(sx)", self->replica->domain, object->id);
  GVariantIter iter;
  const char *local;

  g_variant_iter_init (&iter, names);
  while (g_variant_iter_next (&iter, "(&s)", &local))
    update_bind (self, local, 0);
  update_put (
      self, (Cell){ .kind = CELL_OBJECT, .object = object->id, .generation = GENERATION_REMOVED });
}

static void
put_property (Update *self, gint64 object, const char *property, int type, Span value)
{
  update_put (self, (Cell){ .kind = CELL_PROPERTY,
                            .object = object,
                            .key = property,
                            .number = 1 + type,
                            .data = value.data,
                            .size = value.size });
}

void
update_set_value (Update *self, gint64 object, const char *property, Span value)
{
  put_property (self, object, property, CH_INDIVIDUAL, value);
}

void
update_set_member (Update *self, gint64 object, const char *property, const char *member,
                   gboolean present)
{
  update_put (self, (Cell){ .kind = CELL_MEMBER,
                            .object = object,
                            .key = property,
                            .member = member,
                            .number = present });
}

/* Only the members known here go, so one added elsewhere meanwhile is kept. */
static void
remove_members (Update *self, gint64 object, const char *property)
{
  g_autoptr (GVariant) members
      = store_rows (self->replica->store, "(s)",
                    "SELECT member FROM cell"
                    " WHERE domain = ? AND kind = 4 AND object = ? AND key = ? AND number != 0",
                    "(sxs)", self->replica->domain, object, property);
  GVariantIter iter;
  const char *member;

  g_variant_iter_init (&iter, members);
  while (g_variant_iter_next (&iter, "(&s)", &member))
    update_set_member (self, object, property, member, FALSE);
}

void
update_set_group (Update *self, gint64 object, const char *property, Span members)
{
  /* At one time, presence outranks absence, so a member that is given again stays. */
  remove_members (self, object, property);
  put_property (self, object, property, CH_GROUP, (Span){ 0 });
  for (const char *member = NULL; (member = span_next_item (members, member));)
    update_set_member (self, object, property, member, TRUE);
}

void
update_remove_property (Update *self, gint64 object, const char *property)
{
  remove_members (self, object, property);
  put_property (self, object, property, NO_PROPERTY, (Span){ 0 });
}
