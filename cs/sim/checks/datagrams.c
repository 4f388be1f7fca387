/* A datagram is received only if it was sent, by that process and to that one, and with other bytes
 * only where a rule has damaged them. */
#include "cs/sim/checks/digest.h"
#include "cs/sim/checks/ledger.h"

/* A lost datagram cannot be told from a late one, so each pair of nodes remembers only its latest.
 * The ring grows between these sizes whenever it would forget one that has not been received. */
#define LEAST_REMEMBERED 16
#define MOST_REMEMBERED 65536

typedef struct
{
  guint64 id;
  guint64 contents; /* a digest */
  guint32 envelope; /* a digest of the names and the size */
  guint8 received;
  guint8 damaged;
} SentDatagram;

/* What one node has sent to another, in the order of the ids. */
typedef struct
{
  guint64 count; /* of all that were ever entered */
  guint64 first; /* the index of the oldest that is remembered */
  guint capacity;
  SentDatagram *ring;
} SentDatagrams;

void
datagrams_forget_all (Checks *self)
{
  g_autoptr (GPtrArray) pairs = sim_map_values (&self->datagrams);

  for (guint i = 0; i < pairs->len; i++)
    {
      g_autofree SentDatagrams *sent = pairs->pdata[i];

      g_free (sent->ring);
    }
  sim_map_clear (&self->datagrams);
}

static inline guint64
pair_key (guint16 from, guint16 to)
{
  return (guint64) from << 16 | to;
}

static inline SentDatagram *
sent_at (const SentDatagrams *sent, guint64 index)
{
  return &sent->ring[index & (sent->capacity - 1)];
}

/* Names are short, so a call into a library would cost more than this loop. */
static inline guint64
digest_name (guint64 digest, const char *name)
{
  guint64 sum = 0;

  while (*name != '\0')
    sum = 257 * sum + (guint8) *name++;
  return mix (digest, sum);
}

static inline guint32
digest_envelope (const Datagram *datagram)
{
  return digest_name (digest_name (datagram->size, datagram->from), datagram->to);
}

static void
grow_ring (SentDatagrams *sent)
{
  const SentDatagrams narrow = *sent;

  sent->capacity = MAX (2 * narrow.capacity, 2);
  sent->ring = g_new (SentDatagram, sent->capacity);
  for (guint64 i = sent->first; i < sent->count; i++)
    *sent_at (sent, i) = *sent_at (&narrow, i);
  g_free (narrow.ring);
}

static void
make_room (SentDatagrams *sent)
{
  if (sent->capacity < LEAST_REMEMBERED
      || (sent->capacity < MOST_REMEMBERED && !sent_at (sent, sent->first)->received))
    grow_ring (sent);
  else
    sent->first++;
}

void
datagrams_note_send (Checks *self, const Datagram *datagram)
{
  const guint64 key = pair_key (datagram->from_node, datagram->to_node);
  SentDatagrams *sent = sim_map_get (&self->datagrams, key);

  if (sent == NULL)
    {
      sent = g_new0 (SentDatagrams, 1);
      sim_map_set (&self->datagrams, key, sent);
    }
  /* Ids fall only when the 32 bits of their count wrap around. */
  if (sent->count > sent->first && sent_at (sent, sent->count - 1)->id > datagram->id)
    sent->first = sent->count;
  if (sent->count - sent->first == sent->capacity)
    make_room (sent);
  *sent_at (sent, sent->count++)
      = (SentDatagram){ .id = datagram->id,
                        .contents = digest_bytes (1, datagram->data, datagram->size),
                        .envelope = digest_envelope (datagram) };
}

/* The index of the first entry with at least that @id; sent->count if there is none. */
static guint64
find_index (const SentDatagrams *sent, guint64 id)
{
  guint64 low = sent->first;
  guint64 high = sent->count;

  /* Unless the queue has dropped some, the ids have no gaps. */
  const guint64 back = sent_at (sent, high - 1)->id - id;
  if (back < high - low && sent_at (sent, high - 1 - back)->id == id)
    return high - 1 - back;
  while (low < high)
    {
      const guint64 middle = low + (high - low) / 2;

      if (sent_at (sent, middle)->id < id)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

static SentDatagram *
find (const SentDatagrams *sent, guint64 id)
{
  const guint64 index = find_index (sent, id);

  return index < sent->count && sent_at (sent, index)->id == id ? sent_at (sent, index) : NULL;
}

/* A rule names only the low half of an id, which each life of the sending node uses anew. */
void
datagrams_note_damage (Checks *self, guint16 from, guint16 to, guint32 seq)
{
  const SentDatagrams *sent = sim_map_get (&self->datagrams, pair_key (from, to));

  for (guint64 end = sent != NULL ? sent->count : 0; sent != NULL && end > sent->first;)
    {
      const guint64 life = sent_at (sent, end - 1)->id >> 32 << 32;
      SentDatagram *damaged = find (sent, life | seq);

      if (damaged != NULL)
        damaged->damaged = TRUE;
      end = find_index (sent, life);
    }
}

/* Returns NULL if all is well. */
static const char *
judge (const SentDatagrams *sent, const Datagram *datagram)
{
  SentDatagram *original = sent != NULL ? find (sent, datagram->id) : NULL;

  if (original == NULL)
    {
      const gboolean forgotten
          = sent != NULL && sent->first > 0
            && (datagram->id < sent_at (sent, sent->first)->id || sent->count > G_MAXINT32);

      return forgotten ? NULL : "a datagram was received that was never sent";
    }
  original->received = TRUE;
  if (original->envelope != digest_envelope (datagram))
    return "a datagram was received with another address or size than it was sent with";
  if (!original->damaged && original->contents != digest_bytes (1, datagram->data, datagram->size))
    return "a datagram was altered on its way";
  return NULL;
}

void
datagrams_check_receive (Checks *self, const Datagram *datagram)
{
  const char *cause = judge (
      sim_map_get (&self->datagrams, pair_key (datagram->from_node, datagram->to_node)), datagram);

  if (cause != NULL)
    ledger_report (self, cause,
                   "seen in RECEIVE by %s on node %u, in datagram %u from %s on node %u\n"
                   "this is a fault in porel's own layers, not in the application",
                   datagram->to, datagram->to_node, datagram_seq (datagram), datagram->from,
                   datagram->from_node);
}
