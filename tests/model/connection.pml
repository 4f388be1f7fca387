/* The connection machine between two nodes, over a stream that keeps order and loses nothing
 * until a node gives up.  Node 0 has the lower address.  t2 may end at any moment.
 *
 * test_model.py writes table.pml from the C table, and searches.pml, which sets the budgets.
 * dispatch() follows transport/service.c, step() machine.c and pull() outbox.c. */

#define SLOTS 5    /* records on a node */
#define WIRE 10    /* PDUs on their way to a node */
#define QUEUE 2    /* send slots */
#define LAST_ID 7  /* to need more ids than this, requests would be rejected for ever */
#define NIL 255

/* A connection is named by node 1's CNO. */
#define ANY_CNO 0
#define FIXED_CNO 1
#define FIRST_BOUND_CNO 2

/* Kinds of item; a queue of them is a number in base 4, the first one lowest. */
#define SHORT 1
#define LONG 2     /* two segments */
#define FILE_ITEM 3 /* fbegin, one block, fend */
#define LENGTH(queue) (queue == 0 -> 0 : (queue < 4 -> 1 : 2))
#define MORE 8     /* beside the item's number in a data PDU */

#include "table.pml"

/* Events that are no inputs of the table.  NOTHING is an input that is never an event. */
#define NOTHING INPUT_MATCH
#define RECEIVE (N_INPUTS + 1)
#define PULL (N_INPUTS + 2)
#define GIVE_UP (N_INPUTS + 3)

typedef Record {
  unsigned state : 4;
  unsigned id : 3;        /* 0 in a passive record */
  unsigned peer_id : 3;
  unsigned cno : 3;
  unsigned owned : 1;     /* a process holds it */
  unsigned t2 : 1;
  unsigned outbox : 4;
  unsigned inbox : 4;
  unsigned offset : 2;    /* PDUs of the first item that have left */
  unsigned partial : 2;   /* PDUs of an item that have come */
  unsigned acacks_due : 2;
  unsigned clrrq_due : 1;
  unsigned queued : 2;
  unsigned sent : 2;
  unsigned freed : 2;
  unsigned received : 2
};

Record rec[2 * SLOTS];
/* Kind (an input), dst, src, value.  Data PDUs carry src and the item's number only to be checked. */
chan wire[2] = [WIRE] of { byte, byte, byte, byte };
byte last_id[2];
byte next_bound = FIRST_BOUND_CNO;
byte offer;  /* the CNO in the last offer that node 1's process saw */
bit deaf[2]; /* it gave up, and the other has not yet learnt its new epoch */

/* What the applications and the faults may still do. */
byte connects[2], sends, kinds, aborts, rejects, resets;
bit client; /* node 0 names CS_ANY_CNO, and node 1 answers offers */

/* The step chosen.  All are 0 between steps. */
byte me, event, chosen, variant;

#define CELLS (TRANSPORT_N_STATES * N_INPUTS)
hidden byte next[CELLS];
hidden int does[CELLS];
hidden byte seen[CELLS];
hidden byte todo_record[SLOTS], todo_input[SLOTS], todo_count, todo_done;
hidden byte kind, dst, src, value, again, restless;
hidden byte i, j, r, own, passive, other;
hidden int cell, actions;

#define R rec[r]
#define MINE(slot) (me * SLOTS + (slot))
#define IS_PASSIVE(x) (rec[x].state == TRANSPORT_TBM || rec[x].state == TRANSPORT_TBMA)
#define IS_REQUEST(x) (rec[x].state == TRANSPORT_CRQ || rec[x].state == TRANSPORT_CACC)
#define IS_OPEN(x) (rec[x].state == TRANSPORT_CONN || rec[x].state == TRANSPORT_RF \
                    || rec[x].state == TRANSPORT_RDRG || rec[x].state == TRANSPORT_RDAC)
#define HAS_OUTPUT(x) (rec[x].outbox || rec[x].acacks_due || rec[x].clrrq_due)
#define WHEN(condition, ...) if :: (condition) -> __VA_ARGS__ :: else fi

/* The first of the node's records i for which the condition holds, or NIL. */
#define FIND(result, node, condition) \
  i = (node) * SLOTS; \
  do \
  :: i == ((node) + 1) * SLOTS -> result = NIL; break \
  :: i < ((node) + 1) * SLOTS && (condition) -> result = i; break \
  :: else -> i++ \
  od; skip

inline give(record, input) {
  todo_record[todo_count] = record;
  todo_input[todo_count] = input;
  todo_count++
}

inline send(pdu, to, what) {
  assert(len(wire[1 - me]) < WIRE);
  WHEN(!deaf[1 - me], wire[1 - me] ! pdu, to, R.id, what)
}

inline new_record(number) {
  FIND(r, me, rec[i].state == TRANSPORT_NONE);
  assert(r != NIL);
  R.cno = number
}

inline delete_record() {
  R.id = 0; R.peer_id = 0; R.cno = 0; R.owned = 0; R.t2 = 0;
  R.outbox = 0; R.inbox = 0; R.offset = 0; R.partial = 0; R.acacks_due = 0; R.clrrq_due = 0;
  R.queued = 0; R.sent = 0; R.freed = 0; R.received = 0
}

/* Whole, once, in order, and within the queue's bound. */
inline hand_up(item, parts) {
  assert(R.partial == parts && value == R.received + 1 && LENGTH(R.inbox) < QUEUE);
  R.inbox = R.inbox + (item << 2 * LENGTH(R.inbox));
  R.received++;
  R.partial = 0
}

inline transfer() {
  /* Nothing crosses from one use of an address to the next. */
  assert(actions & (DO_SEND_ITEM | DO_ACACK | DO_DECLINE) || src == R.peer_id);
  if
  :: actions & DO_SEND_ITEM -> R.outbox = R.outbox + (variant << 2 * LENGTH(R.outbox)); R.queued++
  :: actions & DO_TAKE_SEGMENT && value & MORE -> assert(R.partial == 0); R.partial = 1
  :: actions & DO_TAKE_SEGMENT && !(value & MORE) -> hand_up(SHORT, R.partial)
  :: actions & DO_BEGIN_FILE -> assert(R.partial == 0); R.partial = 1
  :: actions & DO_TAKE_BLOCK -> R.partial++
  :: actions & DO_END_FILE -> hand_up(FILE_ITEM, 2)
  :: actions & DO_ACACK -> R.acacks_due++
  :: actions & DO_FREE_SLOT -> assert(R.freed < R.sent); R.freed++
  :: actions & DO_DECLINE
  fi
}

inline step(input) {
  cell = R.state * N_INPUTS + input;
  actions = does[cell];
  assert(actions != 0); /* every input meets a row */
  WHEN(!seen[cell], seen[cell] = 1; printf("cell %d\n", cell));
  /* A disconnect comes after all that was transmitted. */
  assert(input != INPUT_CLRRQ || R.state != TRANSPORT_CONN || value == R.received);
  R.state = next[cell];

  WHEN(actions & DO_DROP_INPUT, R.partial = 0);
  WHEN(actions & DO_DROP_OUTPUT, R.outbox = 0; R.offset = 0);
  WHEN(actions & DO_CONRQ, send(INPUT_CONRQ, dst, R.cno));
  WHEN(actions & DO_CONAC, send(INPUT_CONAC, R.peer_id, R.cno));
  WHEN(actions & DO_CONRJ, send(INPUT_CONRJ, R.peer_id, 0));
  WHEN(actions & DO_REFUSAL, send(INPUT_REFUSAL, R.peer_id, 0));
  WHEN(actions & DO_CLRRQ, R.clrrq_due = 1);
  WHEN(actions & DO_CLRAC, send(INPUT_CLRAC, R.peer_id, 0));
  WHEN(actions & DO_ABORT || (actions & DO_ABORT_BACK && dst == 0),
       send(INPUT_ABORT, R.peer_id, 0));
  WHEN(actions & DO_START_T2, R.t2 = 1);
  /* A refusal and our own giving up end the CONNECT; after any other TCONRJ it is repeated. */
  WHEN(actions & DO_TCONRJ && again && input != INPUT_ORPHAN,
       event = INPUT_REPEAT; variant = (client && me == 0 -> ANY_CNO : R.cno));
  WHEN(actions & (DO_DECLINE * 2 - DO_SEND_ITEM), transfer());

  /* No process is left waiting on a record that is gone. */
  WHEN(R.state == TRANSPORT_NONE,
       assert(!R.owned || input == INPUT_WITHDRAW || actions & (DO_TCONRJ | DO_TCLRAC | DO_LOST));
       delete_record())
}

/* Control PDUs enter the stream at once, so they overtake whatever waits here. */
inline pull() {
  if
  :: R.acacks_due > 0 -> R.acacks_due--; kind = INPUT_ACACK; value = 0
  :: R.acacks_due == 0 && R.outbox == 0 -> R.clrrq_due = 0; kind = INPUT_CLRRQ; value = R.queued
  :: else ->
    R.offset++;
    kind = (R.outbox % 4 != FILE_ITEM || R.offset == 2 -> INPUT_DATA
            : (R.offset == 1 -> INPUT_FBEGIN : INPUT_FEND));
    value = R.sent + 1;
    if
    :: R.offset == R.outbox % 4 -> R.outbox = R.outbox / 4; R.offset = 0; R.sent++
    :: else -> value = value | MORE
    fi
  fi;
  send(kind, R.peer_id, value)
}

/* An answer to a request for CS_ANY_CNO names that request, and fails if it is gone. */
inline request(input) {
  FIND(passive, me, IS_PASSIVE(i) && rec[i].cno == variant);
  if
  :: variant >= FIRST_BOUND_CNO && passive == NIL
  :: else ->
    dst = (variant >= FIRST_BOUND_CNO -> rec[passive].peer_id : 0);
    new_record(variant);
    assert(last_id[me] < LAST_ID);
    last_id[me]++;
    R.id = last_id[me];
    R.owned = 1;
    give(r, input)
  fi
}

inline reset_records() {
  j = MINE(0);
  do
  :: j < MINE(SLOTS) -> WHEN(rec[j].state != TRANSPORT_NONE, give(j, INPUT_RESET)); j++
  :: else -> break
  od;
  skip
}

/* These three leave `event` as it is if the PDU must be looked at again after a first step. */

inline receive_conrq() {
  FIND(passive, me, IS_PASSIVE(i) && rec[i].cno == value);
  FIND(other, me, IS_REQUEST(i) && rec[i].cno == value && value != ANY_CNO);
  if
  :: dst != 0 && own == NIL -> event = NOTHING /* C9 */
  :: (dst == 0 || own != NIL) && passive != NIL ->
    if
    :: other != NIL && rec[other].state == TRANSPORT_CACC -> give(passive, INPUT_OVERTAKE)
    :: else -> give(passive, INPUT_CONRQ)
    fi
  :: else ->
    event = NOTHING;
    WHEN(value == ANY_CNO, assert(next_bound < 8); value = next_bound; next_bound++);
    new_record(value);
    R.peer_id = src;
    if
    :: other != NIL && rec[other].state == TRANSPORT_CRQ && me == 0 -> give(r, INPUT_OVERLAP)
    :: other == NIL && variant -> give(r, INPUT_EXCESS)
    :: else -> give(r, INPUT_CONRQ)
    fi
  fi
}

inline receive_abort() {
  event = NOTHING;
  other = NIL;
  FIND(r, me, rec[i].peer_id == src);
  WHEN(r != NIL, give(r, INPUT_ABORT));
  WHEN(r != NIL && me == 1 && IS_PASSIVE(r) && R.cno >= FIRST_BOUND_CNO,
       FIND(other, me, IS_REQUEST(i) && rec[i].cno == R.cno));
  WHEN(other != NIL, give(other, INPUT_ORPHAN));
  WHEN(own != NIL && own != other && rec[own].state == TRANSPORT_CACC, give(own, INPUT_ABORT))
}

inline receive_on_connection() {
  FIND(passive, me, rec[i].state == TRANSPORT_TBM && rec[i].cno == rec[own].cno);
  if
  :: rec[own].state == TRANSPORT_CACC && passive != NIL && kind >= INPUT_DATA ->
    give(passive, INPUT_OVERTAKE)
  :: else ->
    event = NOTHING;
    WHEN(kind == INPUT_CONAC, rec[own].cno = value);
    give(own, kind)
  fi
}

inline dispatch() {
  if
  :: event == RECEIVE ->
    again = kind != INPUT_REFUSAL;
    FIND(own, me, dst != 0 && rec[i].id == dst);
    if
    :: kind == INPUT_RESET -> event = NOTHING; deaf[1 - me] = 0; reset_records()
    :: kind == INPUT_CONRQ -> receive_conrq()
    :: kind == INPUT_ABORT -> receive_abort()
    :: else ->
      if
      :: own == NIL -> event = NOTHING /* C9 */
      :: else -> receive_on_connection()
      fi
    fi
  :: event == INPUT_TCONRQ || event == INPUT_REPEAT -> request(event); event = NOTHING
  :: event == PULL -> event = NOTHING; r = chosen; pull()
  :: event == GIVE_UP ->
    /* What it had sent may all arrive or none, and then the peer learns of the new epoch. */
    event = NOTHING;
    do
    :: len(wire[me]) > 0 -> wire[me] ? _, _, _, _
    :: len(wire[me]) == 0 && variant && len(wire[1 - me]) > 0 -> wire[1 - me] ? _, _, _, _
    :: else -> break
    od;
    deaf[me] = 1;
    wire[1 - me] ! INPUT_RESET, 0, 0, 0;
    reset_records()
  :: else -> give(chosen, event); event = NOTHING
  fi
}

/* C7 */
inline match() {
  FIND(own, me, rec[i].state == TRANSPORT_CACC);
  FIND(passive, me, own != NIL && rec[i].state == TRANSPORT_TBMA && rec[i].cno == rec[own].cno);
  WHEN(passive != NIL,
       rec[own].peer_id = rec[passive].peer_id; give(passive, INPUT_MATCH); give(own, INPUT_MATCH))
}

/* When only an application could move, both ends agree, and whoever waits, waits for the other
 * application. */
inline check_at_rest() {
  restless = len(wire[0]) + len(wire[1]);
  r = 0;
  do
  :: r < 2 * SLOTS && !restless -> restless = R.t2 || HAS_OUTPUT(r); r++
  :: else -> break
  od;
  r = 0;
  do
  :: r < 2 * SLOTS && !restless ->
    j = 1 - r / SLOTS;
    FIND(other, j, (R.id != 0 && rec[i].peer_id == R.id) || (R.id == 0 && rec[i].id == R.peer_id));
    if
    :: R.state == TRANSPORT_NONE
    :: R.state == TRANSPORT_CACC ->
      assert(other != NIL && rec[other].state == TRANSPORT_TBMA);
      FIND(other, j, rec[i].state == TRANSPORT_CACC && rec[i].cno == R.cno);
      assert(other == NIL)
    :: R.state == TRANSPORT_TBMA -> assert(other != NIL && rec[other].state == TRANSPORT_CACC)
    :: R.state == TRANSPORT_CONN ->
      assert(other != NIL && rec[other].state == TRANSPORT_CONN && rec[other].id == R.peer_id);
      assert(rec[other].received == R.queued && R.queued - R.freed == LENGTH(rec[other].inbox))
    :: R.state == TRANSPORT_DACC -> assert(other != NIL && rec[other].state == TRANSPORT_RDAC)
    :: R.state == TRANSPORT_RDAC -> assert(other != NIL && rec[other].state == TRANSPORT_DACC)
    :: else -> assert(false)
    fi;
    r++
  :: else -> break
  od;
  skip
}

inline run_event() {
  again = 0;
  WHEN(event == RECEIVE, wire[me] ? kind, dst, src, value);
  do
  :: todo_done < todo_count ->
    r = todo_record[todo_done];
    todo_done++;
    step(todo_input[todo_done - 1])
  :: else ->
    todo_done = 0;
    todo_count = 0;
    match();
    if
    :: todo_count == 0 && event == NOTHING -> break
    :: todo_count == 0 && event != NOTHING -> dispatch()
    :: else
    fi
  od;
  check_at_rest();
  me = 0; event = 0; chosen = 0; variant = 0
}

#define C rec[chosen]
#define HOLDS(node) (rec[node * SLOTS].owned || rec[node * SLOTS + 1].owned \
                     || rec[node * SLOTS + 2].owned || rec[node * SLOTS + 3].owned \
                     || rec[node * SLOTS + 4].owned)
#define REQUESTS(slot) (IS_REQUEST(MINE(slot)) && rec[MINE(slot)].cno == C.cno)
#define REQUESTED (REQUESTS(0) || REQUESTS(1) || REQUESTS(2) || REQUESTS(3) || REQUESTS(4))
#define MAY_SEND(item) (sends && kinds & 1 << item && IS_OPEN(chosen) && C.queued - C.freed < QUEUE)

/* An option that cannot be taken ends that branch of the search. */
inline choose_for_node() {
  if
  :: len(wire[me]) > 0 -> event = RECEIVE
  :: rejects && wire[me] ? [INPUT_CONRQ, _, _, _] -> rejects--; event = RECEIVE; variant = 1
  :: connects[me] && !HOLDS(me) && (!client || me == 0 || offer != 0) ->
    connects[me]--;
    event = INPUT_TCONRQ;
    variant = (!client -> FIXED_CNO : (me == 0 -> ANY_CNO : offer));
    offer = (me == 1 -> 0 : offer)
  :: resets && !deaf[0] && !deaf[1] ->
    resets--;
    event = GIVE_UP;
    if :: variant = 0 :: variant = 1 fi
  :: else -> goto nothing_to_do
  fi
}

inline choose_for_record() {
  if
  :: C.t2 -> C.t2 = 0; event = INPUT_T2
  :: HAS_OUTPUT(chosen) -> event = PULL
  :: MAY_SEND(SHORT) -> sends--; event = INPUT_TSDURQ; variant = SHORT
  :: MAY_SEND(LONG) -> sends--; event = INPUT_TSDURQ; variant = LONG
  :: MAY_SEND(FILE_ITEM) -> sends--; event = INPUT_TFILRQ; variant = FILE_ITEM
  :: C.inbox != 0 ->
    event = (C.inbox % 4 == FILE_ITEM -> INPUT_TFILAC : INPUT_TSDUAC);
    C.inbox = C.inbox / 4
  :: IS_OPEN(chosen) -> C.inbox = 0; event = INPUT_TCLRRQ
  /* CSEND, or a DISCONNECT whose wait ran out, leaves the record to the node. */
  :: C.owned && connects[me] && !IS_OPEN(chosen) && !IS_REQUEST(chosen) ->
    C.owned = 0; event = NOTHING
  :: aborts && C.owned -> aborts--; event = INPUT_WITHDRAW
  :: aborts && C.state >= TRANSPORT_CONN -> aborts--; event = INPUT_FAULT
  :: rejects && IS_PASSIVE(chosen) && !REQUESTED && (!client || me == 1) ->
    rejects--; event = INPUT_REJECT
  :: client && me == 1 && connects[1] && offer == 0 && IS_PASSIVE(chosen) ->
    offer = C.cno; event = NOTHING
  :: else -> goto nothing_to_do
  fi
}

#include "searches.pml"

active proctype nodes() {
  d_step { fill_table() };
  choose_search();
end:
  do
  :: atomic {
      if
      :: if :: me = 0 :: me = 1 fi; choose_for_node()
      :: if
         :: rec[0].state -> chosen = 0 :: rec[1].state -> chosen = 1 :: rec[2].state -> chosen = 2
         :: rec[3].state -> chosen = 3 :: rec[4].state -> chosen = 4 :: rec[5].state -> chosen = 5
         :: rec[6].state -> chosen = 6 :: rec[7].state -> chosen = 7 :: rec[8].state -> chosen = 8
         :: rec[9].state -> chosen = 9
         fi;
         me = chosen / SLOTS;
         choose_for_record()
      fi;
      d_step { run_event() };
      goto done;
nothing_to_do:
      me = 0; chosen = 0;
done:
      skip
    }
  od
}
