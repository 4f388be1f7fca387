#include "apps/common/store.h"
#include "tests/unit/suite.h"

#include <glib/gstdio.h>
#include <string.h>

#define SCHEMA "CREATE TABLE t (name TEXT PRIMARY KEY, number INTEGER, value BLOB)"
#define INSERT "INSERT INTO t (name) VALUES (?)"
#define COUNT "SELECT count (*) FROM t"

static const StoreFormat format = { "table", 77, 2, SCHEMA };
static char *directory;
static char *path;

static void
set_up (void)
{
  directory = g_dir_make_tmp ("porel-store-XXXXXX", NULL);
  path = g_build_filename (directory, "db", NULL);
}

static void
tear_down (void)
{
  g_remove (path);
  ck_assert_int_eq (g_rmdir (directory), 0);
  g_free (path);
  g_free (directory);
}

static Store *
open_as (const StoreFormat *as)
{
  Store *store = store_open (directory, "db", as, NULL);

  ck_assert_ptr_nonnull (store);
  return store;
}

static GBytes *
contents (void)
{
  char *data;
  gsize size;

  ck_assert (g_file_get_contents (path, &data, &size, NULL));
  return g_bytes_new_take (data, size);
}

static void
assert_refused_and_kept (const char *cause)
{
  g_autoptr (GBytes) before = contents ();
  g_autoptr (GError) error = NULL;

  ck_assert_ptr_null (store_open (directory, "db", &format, &error));
  ck_assert (g_error_matches (error, STORE_ERROR, STORE_ERROR_UNUSABLE));
  ck_assert_msg (strstr (error->message, path) && strstr (error->message, cause), "%s",
                 error->message);
  g_autoptr (GBytes) after = contents ();
  ck_assert (g_bytes_equal (before, after));
}

START_TEST (test_values_survive_reopening)
{
  const char *name = "'); DROP TABLE t; -- ç";
  g_autoptr (GVariant) row = g_variant_ref_sink (
      g_variant_new ("(stv)", name, G_MAXUINT64, g_variant_new_parsed ("['a', 'b']")));
  Store *first = open_as (&format);

  ck_assert_int_eq (store_run (first, "INSERT INTO t VALUES (?, ?, ?)", "@(stv)", row), 1);
  store_close (first);

  g_autoptr (Store) store = open_as (&format);
  g_autoptr (GVariant) got
      = store_row (store, "(stv)", "SELECT * FROM t WHERE name = ?", "(s)", name);
  g_autoptr (GVariant) all = store_rows (store, "(s)", "SELECT name FROM t", NULL);
  ck_assert (g_variant_equal (got, row));
  ck_assert_uint_eq (g_variant_n_children (all), 1);
  ck_assert_ptr_null (store_row (store, "(stv)", "SELECT * FROM t WHERE name = ?", "(s)", "no"));
}
END_TEST

START_TEST (test_inner_rollback_undoes_the_whole)
{
  g_autoptr (Store) store = open_as (&format);

  store_begin (store);
  store_run (store, INSERT, "(s)", "a");
  store_begin (store);
  store_rollback (store);
  store_run (store, INSERT, "(s)", "b");
  ck_assert (!store_commit (store));
  ck_assert_int_eq (store_integer (store, COUNT, NULL), 0);

  store_begin (store);
  store_run (store, INSERT, "(s)", "a");
  ck_assert (store_commit (store));
  ck_assert_int_eq (store_integer (store, COUNT, NULL), 1);
}
END_TEST

START_TEST (test_full_disk_changes_nothing)
{
  g_autoptr (Store) store = open_as (&format);
  g_autofree char *big = g_strnfill (100000, 'x');

  store_integer (store, "PRAGMA max_page_count = 5", NULL);
  store_begin (store);
  ck_assert_int_eq (store_run (store, INSERT, "(s)", "a"), 1);
  ck_assert_int_eq (store_run (store, INSERT, "(s)", big), -1);
  ck_assert_int_eq (store_run (store, INSERT, "(s)", "b"), -1);
  ck_assert (!store_commit (store));
  ck_assert_int_eq (store_integer (store, COUNT, NULL), 0);
  ck_assert_int_eq (store_run (store, INSERT, "(s)", "a"), 1);
}
END_TEST

START_TEST (test_foreign_and_newer_files_are_kept)
{
  store_close (open_as (&(StoreFormat){ "table", 78, 2, SCHEMA }));
  assert_refused_and_kept ("some other database");
  g_remove (path);
  store_close (open_as (&(StoreFormat){ "table", 77, 3, SCHEMA }));
  assert_refused_and_kept ("version 3 is newer");
}
END_TEST

START_TEST (test_corrupt_files_are_kept)
{
  Store *store = open_as (&format);
  gsize size;

  store_run (store, INSERT, "(s)", "needle");
  store_close (store);
  g_autofree char *data = g_bytes_unref_to_data (contents (), &size);

  g_file_set_contents (path, data, (gssize) size - 4096, NULL);
  assert_refused_and_kept ("corrupt");
  /* The table and its index now disagree. */
  *(char *) memmem (data, size, "needle", 6) = 'N';
  g_file_set_contents (path, data, (gssize) size, NULL);
  assert_refused_and_kept ("corrupt");
  g_file_set_contents (path, "not a database\n", -1, NULL);
  assert_refused_and_kept ("corrupt");
  /* SQLite itself takes a file of one byte for an empty one. */
  g_file_set_contents (path, "\n", -1, NULL);
  assert_refused_and_kept ("cannot use");
}
END_TEST

Suite *
test_suite (void)
{
  Suite *suite = suite_create ("store");
  TCase *cases = tcase_create ("store");

  tcase_add_checked_fixture (cases, set_up, tear_down);
  tcase_add_test (cases, test_values_survive_reopening);
  tcase_add_test (cases, test_inner_rollback_undoes_the_whole);
  tcase_add_test (cases, test_full_disk_changes_nothing);
  tcase_add_test (cases, test_foreign_and_newer_files_are_kept);
  tcase_add_test (cases, test_corrupt_files_are_kept);
  suite_add_tcase (suite, cases);
  return suite;
}
