// The output folder: result.json, and a .npy file for each array.
#include "driver/result.h"
#include "driver/result_names.h"
#include "dsl/host/npy.h"
#include "support/output_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct file_claim {
  const char *file, *result_name;
} file_claim;

// A file that waits to replace an earlier one, until all are known to fit.
typedef struct replacement {
  const char *path, *waiting_path;
  gs_datum *array; // NULL for result.json
} replacement;

typedef struct folder_writer {
  gs_context *context;
  const char *folder;
  const char *result_name;
  GS_LIST(file_claim) claims;
  GS_LIST(replacement) replacements;
  bool lacks_room;
  const char *problem;
} folder_writer;

const char *gs_result_make_folder(gs_context *context, const char *folder) {
  int error = 0;
  for (const char *end = folder; *end && !error;) {
    end += strspn(end, "/");
    end += strcspn(end, "/");
    if (mkdir(gs_copy(context, folder, (size_t)(end - folder)), 0777) != 0 && errno != EEXIST)
      error = errno;
  }
  // With "/." at its end, the path of a plain file fails too.
  if (!error && access(gs_format(context, "%s/.", folder), W_OK | X_OK) != 0) error = errno;
  return error
             ? gs_format(context, "cannot use %s as the output folder: %s", folder, strerror(error))
             : NULL;
}

static void note_problem(folder_writer *writer, const char *problem) {
  if (!writer->problem) writer->problem = problem;
}

static bool check_written(folder_writer *writer, const char *path, int error) {
  if (error)
    note_problem(writer, gs_format(writer->context, "cannot write %s: %s", path, strerror(error)));
  writer->lacks_room |= error == ENOSPC || error == EDQUOT || error == EFBIG;
  return !error;
}

static const char *place_for(folder_writer *writer, const char *path, gs_datum *array) {
  struct stat status;
  if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode)) return path;
  const char *waiting_path = gs_format(writer->context, "%s.%d.new", path, (int)getpid());
  GS_PUSH(writer->context, writer->replacements, (replacement){path, waiting_path, array});
  return waiting_path;
}

static void replace_all(folder_writer *writer) {
  GS_EACH(file, writer->replacements) {
    if (!writer->lacks_room && rename(file->waiting_path, file->path) == 0) continue;
    if (!writer->lacks_room) check_written(writer, file->path, errno);
    remove(file->waiting_path);
    if (file->array) file->array->file = NULL;
  }
}

static void write_array(folder_writer *writer, gs_datum *datum, const char *stem) {
  const char *file = gs_format(writer->context, "%s.npy", stem);
  const char *path = gs_format(writer->context, "%s/%s", writer->folder, file);
  GS_EACH(claim, writer->claims) {
    if (strcmp(claim->file, file) != 0) continue;
    note_problem(writer, gs_format(writer->context,
                                   "%s holds an array of the result '%s', so one of '%s' was not "
                                   "written: rename a result or field",
                                   path, claim->result_name, writer->result_name));
    return;
  }
  GS_PUSH(writer->context, writer->claims, (file_claim){file, writer->result_name});
  int error = gs_npy_save(datum->array, datum->field, place_for(writer, path, datum));
  if (check_written(writer, path, error)) datum->file = file;
}

static void write_arrays(folder_writer *writer, gs_datum *datum, const char *stem) {
  if (datum->kind == GS_DATUM_ARRAY) write_array(writer, datum, stem);
  for (int i = 0; i < datum->members.count; i++)
    write_arrays(writer, datum->members.items[i],
                 gs_result_member_stem(writer->context, datum, i, stem));
}

const char *gs_result_write_files(gs_context *context, gs_datum *run, const char *folder) {
  folder_writer writer = {.context = context, .folder = folder};
  gs_datum *results = gs_datum_member(run, "results");
  GS_EACH(result, results->members) {
    writer.result_name = (*result)->name;
    write_arrays(&writer, *result, gs_result_file_stem(context, (*result)->name));
  }
  const char *path = gs_format(context, "%s/result.json", folder);
  const char *json = gs_result_run_json(context, run);
  check_written(&writer, path, gs_output_file_write_text(place_for(&writer, path, NULL), json));
  replace_all(&writer);
  return writer.problem;
}
