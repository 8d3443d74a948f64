// What a run or a report returns, as a checked and ordered tree, and the forms it is written in.
#ifndef GS_DRIVER_API_RESULT_H
#define GS_DRIVER_API_RESULT_H

#include "dsl/arrays/array.h"
#include "support/list.h"

typedef enum gs_datum_kind {
  GS_DATUM_NUMBER,
  GS_DATUM_BOOLEAN,
  GS_DATUM_STRING,
  GS_DATUM_LIST,
  GS_DATUM_RECORD, // a record array becomes a record of arrays
  GS_DATUM_ARRAY
} gs_datum_kind;

typedef struct gs_datum {
  gs_datum_kind kind;
  const char *name; // in a record
  union {
    gs_number number;
    bool boolean;
    const char *string;
    struct {
      const gs_array *array;
      int field;
      const char *file; // once it is written
    };
  };
  bool is_record_array;
  int buffer; // without members, its index among the buffers once they are listed
  GS_LIST(struct gs_datum *) members;
} gs_datum;

// result.c

// These read the table on top of the stack, or throw. They push a table that keeps the tree's
// arrays alive. In a run, every result becomes a record, and lists of numbers become arrays.
// With `spares_gpu`, packed arrays are not read, so their bytes on the host may be out of date.
gs_datum *gs_result_read_run(gs_context *context, lua_State *L, bool spares_gpu);
gs_datum *gs_result_read_report(gs_context *context, lua_State *L);
gs_datum *gs_result_read_record(gs_context *context, lua_State *L);

// Whether it holds plain numbers in C order.
bool gs_result_is_packed(const gs_array *array);

// NULL if `record` is NULL or no record, or lacks the member.
gs_datum *gs_datum_member(gs_datum *record, const char *name);
// `otherwise` if that member is no number.
double gs_datum_number(gs_datum *record, const char *name, double otherwise);
// Adds a member at the end, or replaces the one of that name.
void gs_datum_put(gs_context *context, gs_datum *record, const char *name, gs_datum *member);
void gs_datum_add_number(gs_context *context, gs_datum *record, const char *name, gs_number number);

// result_files.c

// Files are written into `drafts`, and messages call them by the output folder's `name`.
typedef struct gs_result_folder {
  const char *name, *drafts;
} gs_result_folder;

// Returns NULL, or a message.
const char *gs_result_make_folder(gs_context *context, const char *folder);
const char *gs_result_draft_path(gs_context *context, gs_result_folder folder, const char *file);
// These three throw if a file cannot be written. `error` is an errno, or 0.
void gs_result_check_written(gs_context *context, gs_result_folder folder, const char *file,
                             int error);
// Sets each array's `file`.
void gs_result_write_arrays(gs_context *context, gs_datum *run, gs_result_folder folder);
void gs_result_write_json(gs_context *context, gs_datum *run, gs_result_folder folder);
// For a run whose files were not published after all.
void gs_result_forget_files(gs_datum *run);

// result_json.c and result_table.c. Each text ends with a newline.

const char *gs_result_run_json(gs_context *context, gs_datum *run);
const char *gs_result_report_json(gs_context *context, gs_datum *report);
const char *gs_result_run_table(gs_context *context, gs_datum *run);

#endif
