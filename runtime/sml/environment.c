/* Posix.ProcEnv. */
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "runtime/sml/sml.h"

extern char** Posix_ProcEnv_environ;

const char* Posix_ProcEnv_getenv(const char* name) { return getenv(name); }
int32_t Posix_ProcEnv_setenv(const char* name, const char* value) {
  const int status = setenv(name, value, 1);
  Posix_ProcEnv_environ = environ;
  return status;
}

static struct tms spent;
int64_t Posix_ProcEnv_times(void) { return times(&spent); }
GETTER(int64_t, Posix_ProcEnv_Times_getUTime, spent.tms_utime)
GETTER(int64_t, Posix_ProcEnv_Times_getSTime, spent.tms_stime)
GETTER(int64_t, Posix_ProcEnv_Times_getCUTime, spent.tms_cutime)
GETTER(int64_t, Posix_ProcEnv_Times_getCSTime, spent.tms_cstime)

static struct utsname names;
int32_t Posix_ProcEnv_uname(void) { return uname(&names); }
GETTER(const char*, Posix_ProcEnv_Uname_getMachine, names.machine)
GETTER(const char*, Posix_ProcEnv_Uname_getNodeName, names.nodename)
GETTER(const char*, Posix_ProcEnv_Uname_getRelease, names.release)
GETTER(const char*, Posix_ProcEnv_Uname_getSysName, names.sysname)
GETTER(const char*, Posix_ProcEnv_Uname_getVersion, names.version)

GETTER(uint32_t, Posix_ProcEnv_getuid, getuid())
GETTER(uint32_t, Posix_ProcEnv_geteuid, geteuid())
GETTER(uint32_t, Posix_ProcEnv_getgid, getgid())
GETTER(uint32_t, Posix_ProcEnv_getegid, getegid())
GETTER(int32_t, Posix_ProcEnv_getgroupsN, getgroups(0, NULL))
GETTER(int32_t, Posix_ProcEnv_getpid, getpid())
GETTER(int32_t, Posix_ProcEnv_getppid, getppid())
GETTER(int32_t, Posix_ProcEnv_getpgrp, getpgrp())
GETTER(const char*, Posix_ProcEnv_getlogin, getlogin())
GETTER(const char*, Posix_ProcEnv_ctermid, ctermid(NULL))

int32_t Posix_ProcEnv_getgroups(int32_t count, gid_t* groups) { return getgroups(count, groups); }
int32_t Posix_ProcEnv_setgroups(int32_t count, const gid_t* groups) {
  return setgroups(count, groups);
}
int32_t Posix_ProcEnv_setuid(uid_t user) { return setuid(user); }
int32_t Posix_ProcEnv_setgid(gid_t group) { return setgid(group); }
int32_t Posix_ProcEnv_setpgid(int32_t process, int32_t group) { return setpgid(process, group); }
int32_t Posix_ProcEnv_setsid(void) { return setsid(); }
int64_t Posix_ProcEnv_sysconf(int32_t name) { return sysconf(name); }
int32_t Posix_ProcEnv_isatty(int32_t file) { return isatty(file); }
const char* Posix_ProcEnv_ttyname(int32_t file) { return ttyname(file); }
