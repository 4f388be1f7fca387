#include "cs/scenario/rule-syntax.h"

#include "cs/trace/call-event.h"
#include "cs/util/units.h"

#define WINDOW (KEY (AFTER) | KEY (UNTIL))
#define LINE (KEY (NODE) | KEY (TRUNK))
#define POINT (KEY (PROCESS) | KEY (NODE) | KEY (ON) | KEY (NTH))
#define SELECTORS                                                                                  \
  (KEY (FROM) | KEY (TO) | KEY (PDU) | KEY (SEQ) | KEY (ATTEMPT) | KEY (NTH) | KEY (P)             \
   | KEY (BURST) | WINDOW | KEY (INJECT))
#define FRAMES (LINE | WINDOW | KEY (DIRECTION) | KEY (FRAME) | KEY (INJECT))
#define STRIKE (KEY (AT) | KEY (EVERY) | WINDOW | KEY (NOTE) | KEY (INJECT))
#define SPAN (STRIKE | KEY (FOR))
/* What chooses among the notes. */
#define NOTES (KEY (PROCESS) | KEY (NODE) | KEY (VALUE) | KEY (NTH) | KEY (P))
/* A note stands for its node or process, so that a rule needs no other. */
#define TARGET(keys) ((keys) | KEY (NOTE))

G_STATIC_ASSERT (RULE_N_KEYS < 64);

const RuleVerbSyntax rule_verbs[RULE_N_VERBS] = {
  [RULE_DROP] = { "drop", SELECTORS, { 0 }, 0 },
  [RULE_DUPLICATE] = { "duplicate", SELECTORS | KEY (BY), { 0 }, 0 },
  [RULE_DELAY] = { "delay", SELECTORS | KEY (BY), { KEY (BY) }, 0 },
  [RULE_CORRUPT] = { "corrupt", SELECTORS | KEY (BIT) | KEY (DETECTED), { 0 }, 0 },
  [RULE_NOISE] = { "noise", FRAMES | KEY (BER) | KEY (BIT), { KEY (BER) | KEY (FRAME) }, 0 },
  [RULE_JITTER] = { "jitter", FRAMES | KEY (BY), { KEY (BY) }, 0 },
  [RULE_DOWN] = { "down", LINE | SPAN, { TARGET (LINE) }, NOTES },
  [RULE_RESET] = { "reset", KEY (NODE) | STRIKE, { TARGET (KEY (NODE)) }, NOTES },
  [RULE_PARTITION] = { "partition",
                       KEY (NODES) | KEY (AGAINST) | KEY (ONEWAY) | SPAN,
                       { TARGET (KEY (NODES)) },
                       NOTES },
  [RULE_CRASH] = { "crash", POINT | SPAN, { TARGET (KEY (NODE) | KEY (PROCESS)) }, NOTES },
  [RULE_POWERFAIL]
  = { "powerfail", POINT | SPAN | KEY (LOSE), { TARGET (KEY (NODE) | KEY (PROCESS)) }, NOTES },
  [RULE_RESTART] = { "restart", KEY (NODE) | STRIKE, { TARGET (KEY (NODE)) }, NOTES },
  [RULE_KILL] = { "kill", POINT | STRIKE, { TARGET (KEY (PROCESS)) }, NOTES },
  [RULE_PAUSE] = { "pause",
                   KEY (PROCESS) | KEY (NODE) | SPAN,
                   { TARGET (KEY (NODE) | KEY (PROCESS)), KEY (FOR) },
                   NOTES },
  [RULE_PREFER] = { "prefer",
                    KEY (PROCESS) | KEY (NODE) | KEY (AT) | KEY (NTH) | KEY (INJECT),
                    { KEY (PROCESS) },
                    0 },
  [RULE_SKEW] = { "skew",
                  KEY (NODE) | KEY (BY) | KEY (RATE) | SPAN,
                  { TARGET (KEY (NODE)), KEY (BY) | KEY (RATE) },
                  NOTES },
  [RULE_DISKFULL] = { "diskfull", KEY (NODE) | SPAN, { TARGET (KEY (NODE)) }, NOTES },
  [RULE_CHAOS] = { "chaos", KEY (NODES) | KEY (KINDS) | KEY (WITHOUT) | WINDOW, { 0 }, 0 },
  [RULE_IGNORE_INJECT] = { "ignore-inject", 0, { 0 }, 0 },
};

static const WireOp primitives[]
    = { WIRE_BEGIN,      WIRE_END,       WIRE_CONNECT, WIRE_DISCONNECT, WIRE_TRANSMIT, WIRE_AWAIT,
        WIRE_AWAITL,     WIRE_TRANSMITF, WIRE_AWAITF,  WIRE_INFORMC,    WIRE_INFORMN,  WIRE_REJECT,
        WIRE_NEXT_EVENT, WIRE_SPAWN,     WIRE_SLEEP,   WIRE_SEND,       WIRE_RECEIVE };

static const char *
call_word (guint value)
{
  static const char *const disk_calls[] = { "write", "fsync", "create", "rename", "remove", NULL };

  return value < G_N_ELEMENTS (primitives) ? call_name (primitives[value])
                                           : disk_calls[value - G_N_ELEMENTS (primitives)];
}

static const char *
loss_word (guint value)
{
  return (const char *[]){ "some", "all", "contents", "names", NULL }[value];
}

static const char *
pdu_word (guint value)
{
  return value < PDU_N_KINDS ? pdu_kind_name (value) : NULL;
}

static const char *
truth_word (guint value)
{
  return (const char *[]){ "false", "true", NULL }[value];
}

static const char *
direction_word (guint value)
{
  return (const char *[]){ "out", "in", NULL }[value];
}

const char *
rule_verb_word (guint value)
{
  return value < RULE_N_VERBS ? rule_verbs[value].name : NULL;
}

const RuleKeySyntax rule_keys[RULE_N_KEYS] = {
  [RULE_NODE] = { "node", TYPE_COUNT, 1, G_MAXUINT16, .excludes = KEY (TRUNK), .ranged = TRUE },
  [RULE_NODES] = { "nodes", .type = TYPE_NODES },
  [RULE_AGAINST] = { "against", TYPE_COUNT, 1, .most = G_MAXUINT16 },
  [RULE_TRUNK] = { "trunk", .type = TYPE_TRUNK },
  [RULE_PROCESS] = { "process", TYPE_NAME, .name_at = offsetof (Rule, process) },
  [RULE_ON] = { "on", TYPE_WORD, .words = call_word, KEY (PROCESS),
                KEY (AT) | KEY (EVERY) | KEY (NOTE) | KEY (INJECT) },
  [RULE_NOTE]
  = { "note", TYPE_NAME, .excludes = KEY (EVERY) | KEY (INJECT), .name_at = offsetof (Rule, note) },
  [RULE_VALUE] = { "value", TYPE_NAME, .name_at = offsetof (Rule, note_value) },
  [RULE_KINDS] = { "kinds", TYPE_WORDS, .words = rule_verb_word },
  [RULE_WITHOUT] = { "without", TYPE_WORDS, .words = rule_verb_word },
  [RULE_FROM] = { "from", TYPE_COUNT, 1, .most = G_MAXUINT16 },
  [RULE_TO] = { "to", TYPE_COUNT, 1, .most = G_MAXUINT16 },
  [RULE_PDU] = { "pdu", TYPE_WORDS, .words = pdu_word },
  [RULE_SEQ] = { "seq", TYPE_COUNT, 0, .most = G_MAXINT64 },
  [RULE_ATTEMPT] = { "attempt", TYPE_COUNT, 1, G_MAXINT64, .needs = KEY (SEQ) },
  [RULE_DIRECTION] = { "direction", TYPE_WORD, .words = direction_word, LINE },
  [RULE_FRAME] = { "frame", TYPE_COUNT, 1, G_MAXINT64, .needs = KEY (DIRECTION), KEY (BER) },
  [RULE_BIT] = { "bit", TYPE_COUNT, 0, .most = G_MAXINT32 },
  [RULE_DETECTED] = { "detected", TYPE_WORD, .words = truth_word },
  [RULE_P] = { "p", .type = TYPE_CHANCE },
  [RULE_BURST] = { "burst", TYPE_DECIMAL, RULE_DECIMAL_ONE, 100000 * RULE_DECIMAL_ONE,
                   .needs = KEY (P), KEY (NTH) },
  [RULE_BER] = { "ber", .type = TYPE_CHANCE },
  [RULE_ONEWAY] = { "oneway", TYPE_WORD, .words = truth_word },
  [RULE_NTH] = { "nth", TYPE_COUNT, 1, G_MAXINT64, .ranged = TRUE },
  [RULE_AFTER] = { "after", TYPE_TIME, .most = UNITS_MAX_DURATION, .ranged = TRUE },
  [RULE_UNTIL] = { "until", TYPE_TIME, .most = SIM_NEVER, .ranged = TRUE },
  [RULE_AT] = { "at", TYPE_TIME, .most = UNITS_MAX_DURATION, .ranged = TRUE },
  [RULE_EVERY] = { "every", TYPE_TIME, .most = UNITS_MAX_DURATION, .ranged = TRUE },
  [RULE_FOR] = { "for", TYPE_TIME, .most = SIM_NEVER, .ranged = TRUE },
  [RULE_BY] = { "by", TYPE_TIME, -UNITS_MAX_DURATION, UNITS_MAX_DURATION, .ranged = TRUE },
  [RULE_RATE]
  = { "rate", TYPE_DECIMAL, RULE_DECIMAL_ONE / 100, 100 * RULE_DECIMAL_ONE, .ranged = TRUE },
  [RULE_LOSE] = { "lose", TYPE_WORD, .words = loss_word },
  [RULE_INJECT] = { "inject", TYPE_COUNT, 1, .most = G_MAXINT32 },
};

const char *
rule_verb_name (RuleVerb verb)
{
  return rule_verbs[verb].name;
}

gboolean
rule_is_one_strike (const Rule *self)
{
  return (rule_verbs[self->verb].takes & STRIKE) == STRIKE && !rule_recurs (self)
         && !rule_has (self, RULE_ON);
}

const char *
rule_call_name (const Rule *self)
{
  return call_word (self->value[RULE_ON]);
}

gboolean
rule_is_at_disk_call (const Rule *self)
{
  return self->value[RULE_ON] >= (gint64) G_N_ELEMENTS (primitives);
}
