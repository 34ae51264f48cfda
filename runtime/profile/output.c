#include "runtime/profile/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/internal.h"

static void (*write_contents)(FILE* file);
static char* output_path;
static pid_t first_process;

static bool write_file(void) {
  FILE* file = fopen(output_path, "we");
  if (file == NULL) return false;
  write_contents(file);
  fputs("end\n", file);
  const bool has_failed = ferror(file);
  return fclose(file) == 0 && !has_failed;
}

static void finish(void) {
  /* A forked child would overwrite its parent's profile. */
  if (getpid() != first_process || write_file()) return;
  fprintf(stderr, "ingot: cannot write the profile %s: %s\n", output_path, strerror(errno));
}

/* The program may change its folder before it ends. */
static void choose_output(void) {
  const char* name = getenv("INGOT_PROFILE");
  if (name == NULL || *name == '\0') name = "ingot.prof";
  char* folder = *name == '/' ? NULL : getcwd(NULL, 0);
  if (asprintf(&output_path, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) < 0) {
    ingot_fail("out of memory");
  }
  free(folder);
}

void ingot_write_profile_at_exit(void (*write)(FILE* file)) {
  if (write_contents != NULL) {
    ingot_fail("the program's modules were compiled with different --profile settings");
  }
  write_contents = write;
  choose_output();
  first_process = getpid();
  atexit(finish);
}
