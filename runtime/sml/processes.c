/* Posix.Process, resource limits and the system log. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "runtime/sml/sml.h"

/* The Basis Library leaves a last element for the null pointer. The caller frees the result. */
static char** c_strings(const IngotRef* strings) {
  const size_t count = length_of(strings);
  char** pointers = ingot_sml_allocate(count, sizeof(char*));
  for (size_t index = 0; index + 1 < count; ++index)
    pointers[index] = ingot_elements(strings[index]);
  return pointers;
}

int32_t Posix_Process_exece(const char* path, const IngotRef* arguments,
                            const IngotRef* environment) {
  char** words = c_strings(arguments);
  char** variables = c_strings(environment);
  execve(path, words, variables);
  free(words);
  free(variables);
  return -1;
}

int32_t Posix_Process_execp(const char* name, const IngotRef* arguments) {
  char** words = c_strings(arguments);
  execvp(name, words);
  free(words);
  return -1;
}

void Posix_Process_exit(int32_t status) { exit(status); }
int32_t Posix_Process_fork(void) { return fork(); }
int32_t Posix_Process_kill(int32_t process, int32_t number) { return kill(process, number); }
/* NOLINTNEXTLINE(bugprone-command-processor): running a shell is what the program asked for. */
int32_t Posix_Process_system(const char* command) { return system(command); }
int32_t Posix_Process_waitpid(int32_t process, int32_t* status, int32_t flags) {
  return waitpid(process, status, flags);
}
int32_t Posix_Process_ifExited(int32_t status) { return WIFEXITED(status); }
int32_t Posix_Process_ifSignaled(int32_t status) { return WIFSIGNALED(status); }
int32_t Posix_Process_ifStopped(int32_t status) { return WIFSTOPPED(status); }
int32_t Posix_Process_exitStatus(int32_t status) { return WEXITSTATUS(status); }
int32_t Posix_Process_termSig(int32_t status) { return WTERMSIG(status); }
int32_t Posix_Process_stopSig(int32_t status) { return WSTOPSIG(status); }

uint32_t Posix_Process_alarm(uint32_t seconds) { return alarm(seconds); }
int32_t Posix_Process_pause(void) { return pause(); }
uint32_t Posix_Process_sleep(uint32_t seconds) { return sleep(seconds); }
/* Leaves the time that remains in its arguments. */
int32_t Posix_Process_nanosleep(int64_t* seconds, int64_t* nanoseconds) {
  struct timespec left = {0};
  const int status = nanosleep(&(struct timespec){*seconds, *nanoseconds}, &left);
  *seconds = left.tv_sec;
  *nanoseconds = left.tv_nsec;
  return status;
}

static struct rlimit limit;
int32_t MLton_Rlimit_get(int32_t resource) { return getrlimit(resource, &limit); }
GETTER(uint64_t, MLton_Rlimit_getHard, limit.rlim_max)
GETTER(uint64_t, MLton_Rlimit_getSoft, limit.rlim_cur)
int32_t MLton_Rlimit_set(int32_t resource, uint64_t hard, uint64_t soft) {
  return setrlimit(resource, &(struct rlimit){.rlim_cur = soft, .rlim_max = hard});
}

/* The C library keeps the name, which must not move. */
static char* log_name;
void MLton_Syslog_openlog(const char* name, int32_t options, int32_t facility) {
  char* old = log_name;
  log_name = strdup(name);
  openlog(log_name, options, facility);
  if (log_name != NULL) free(old);
}
void MLton_Syslog_closelog(void) { closelog(); }
void MLton_Syslog_syslog(int32_t priority, const char* message) { syslog(priority, "%s", message); }
