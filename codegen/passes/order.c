// Reorders long runs of arithmetic so that few values are live at once.
//
// Merging common subexpressions stretches lives: a value computed for the first term of a sum waits
// for the last. The CUDA compiler mostly keeps the order that it is given, and spills. Here each
// step tries, for every live value, to compute all that still needs it, and takes the trial that
// leaves the least alive. No operation changes, so neither does any result.
#include "codegen/ir/liveness.h"
#include "codegen/passes/passes.h"

#include <limits.h>

enum {
  SHORTEST_RUN = 64,
  LARGEST_TRIAL = 200,
  MOST_WORK = 1 << 25 // links followed in all trials together; then the rest follows as written
};

// A node of the run, or a value from before it, which counts as done.
typedef struct task {
  gs_node *node;
  GS_LIST(struct task *) inputs, users; // without repeats
  int rank;                             // in the order of first mention
  int first_user;                       // those before it are done for good
  int words;
  int missing;  // inputs that are not done
  int awaiting; // users that are not done, and one more if it is used after the run
  bool is_done;
} task;
typedef GS_LIST(task *) tasks;

typedef struct orderer {
  gs_program *program;
  gs_liveness liveness;
  task **task_of; // by node id
  tasks all, done, stack;
  tasks live; // done for good, and maybe still awaited
  int words, peak;
  int64_t work;
} orderer;

static task *task_for(orderer *o, gs_node *node, int end) {
  if (o->task_of[node->id]) return o->task_of[node->id];
  task *t = o->task_of[node->id] = GS_NEW(o->program->scratch, task);
  *t = (task){node, .rank = o->all.count, .words = gs_words_of(node),
              .awaiting = o->liveness.last_use[node->id] > end, .is_done = true};
  GS_PUSH(o->program->scratch, o->all, t);
  return t;
}

// A negation takes no register, because its user absorbs it. That user keeps its operand alive.
static void add_input(orderer *o, task *user, gs_node *value, int end) {
  if (gs_has_flag(value, GS_IS_LEAF)) return;
  task *input = task_for(o, value, end);
  if (input->users.count > 0 && GS_LAST(input->users) == user) return;
  GS_PUSH(o->program->scratch, input->users, user);
  GS_PUSH(o->program->scratch, user->inputs, input);
  input->awaiting++;
  user->missing += !input->is_done;
  if (value->op == GS_OP_NEG && input->words == 0) add_input(o, user, gs_operand(value, 0), end);
}

static void finish(orderer *o, task *t) {
  t->is_done = true;
  o->words += t->words;
  GS_EACH(input, t->inputs)
    if (--(*input)->awaiting == 0) o->words -= (*input)->words;
  GS_EACH(user, t->users) (*user)->missing--;
  if (o->words > o->peak) o->peak = o->words;
  GS_PUSH(o->program->scratch, o->done, t);
  o->work += t->inputs.count + t->users.count;
}

static void undo_to(orderer *o, int count) {
  while (o->done.count > count) {
    task *t = o->done.items[--o->done.count];
    t->is_done = false;
    o->words -= t->words;
    GS_EACH(input, t->inputs)
      if ((*input)->awaiting++ == 0) o->words += (*input)->words;
    GS_EACH(user, t->users) (*user)->missing++;
  }
}

static bool is_free(const task *t) {
  if (t->is_done || t->missing > 0) return false;
  int freed = 0;
  GS_EACH(input, t->inputs) freed += (*input)->awaiting == 1 ? (*input)->words : 0;
  return freed >= t->words;
}

static void finish_free_users(orderer *o, const task *t) {
  o->work += (t->users.count - t->first_user) / 4;
  for (int i = t->first_user; i < t->users.count; i++)
    if (is_free(t->users.items[i])) finish(o, t->users.items[i]);
}

// Does a task after those that it needs, and after each one all that free as much as they take.
// Gives up once more than `most_done` would be done.
static bool pursue(orderer *o, task *goal, int most_done) {
  o->stack.count = 0;
  GS_PUSH(o->program->scratch, o->stack, goal);
  while (o->stack.count > 0) {
    if (o->done.count + o->stack.count > most_done) return false;
    task *t = GS_LAST(o->stack);
    o->work++;
    if (t->is_done) {
      o->stack.count--;
    } else if (t->missing > 0) {
      task **input = t->inputs.items;
      while ((*input)->is_done) input++;
      GS_PUSH(o->program->scratch, o->stack, *input);
    } else {
      int next = o->done.count;
      for (finish(o, t); next < o->done.count; next++) {
        finish_free_users(o, o->done.items[next]);
        GS_EACH(input, o->done.items[next]->inputs)
          if ((*input)->awaiting == 1) finish_free_users(o, *input);
      }
    }
  }
  return true;
}

static bool retire(orderer *o, const task *value, int most_done) {
  for (int i = value->first_user; i < value->users.count; i++)
    if (!pursue(o, value->users.items[i], most_done)) return false;
  return true;
}

static void keep_awaited(orderer *o) {
  int kept = 0;
  GS_EACH(value, o->live) {
    task *t = *value;
    while (t->first_user < t->users.count && t->users.items[t->first_user]->is_done)
      t->first_user++;
    if (t->first_user < t->users.count && t->words > 0) o->live.items[kept++] = t;
  }
  o->live.count = kept;
}

static task *best_to_retire(orderer *o) {
  task *best = NULL;
  int least_words = INT_MAX;
  int count = o->done.count;
  int peak = o->peak;
  keep_awaited(o);
  GS_EACH(value, o->live) {
    if (o->work >= MOST_WORK) break;
    if (retire(o, *value, count + LARGEST_TRIAL) &&
        (!best || o->words < least_words ||
         (o->words == least_words && (*value)->rank < best->rank))) {
      least_words = o->words;
      best = *value;
    }
    undo_to(o, count);
  }
  o->peak = peak;
  return best;
}

static void make_tasks(orderer *o, gs_node **nodes, int count) {
  int end = o->liveness.position[nodes[count - 1]->id];
  o->all.count = o->done.count = o->live.count = o->words = o->peak = 0;
  for (int i = 0; i < count; i++) {
    task *t = task_for(o, nodes[i], end);
    t->is_done = false;
    if (nodes[i]->op == GS_OP_NEG && t->awaiting == 0) t->words = 0;
    GS_EACH(operand, nodes[i]->operands) add_input(o, t, *operand, end);
  }
}

static void order_run(orderer *o, gs_node **nodes, int count) {
  make_tasks(o, nodes, count);
  for (int i = 0; i < count; i++) finish(o, o->task_of[nodes[i]->id]);
  int peak_as_written = o->peak;
  undo_to(o, 0);
  o->peak = 0;
  GS_EACH(t, o->all)
    if ((*t)->is_done) GS_PUSH(o->program->scratch, o->live, *t);
  for (int next = 0, listed = 0; o->done.count < count;) {
    while (listed < o->done.count) GS_PUSH(o->program->scratch, o->live, o->done.items[listed++]);
    while (o->task_of[nodes[next]->id]->is_done) next++;
    task *value = o->work < MOST_WORK ? best_to_retire(o) : NULL;
    if (value)
      retire(o, value, INT_MAX);
    else
      pursue(o, o->task_of[nodes[next]->id], INT_MAX);
  }
  if (o->peak < peak_as_written)
    for (int i = 0; i < count; i++) nodes[i] = o->done.items[i]->node;
  GS_EACH(t, o->all) o->task_of[(*t)->node->id] = NULL;
}

static void order_region(orderer *o, gs_region *region) {
  gs_node **nodes = region->nodes.items;
  for (int start = 0, i = 0; i < region->nodes.count; i++) {
    if (gs_is_repeatable(o->program, nodes[i])) continue;
    if (i - start >= SHORTEST_RUN && o->work < MOST_WORK) order_run(o, nodes + start, i - start);
    if (nodes[i]->body) order_region(o, nodes[i]->body);
    start = i + 1;
  }
}

void gs_order(gs_program *program, gs_region *region) {
  orderer o = {program, .liveness = gs_find_liveness(program, region)};
  if (o.liveness.peak_words <= GS_FEW_WORDS) return; // its author's order reads better
  o.task_of = GS_NEW_ARRAY(program->scratch, task *, program->node_count);
  order_region(&o, region);
}
