/* Posix.SysDB. A lookup gives 1 if it found an entry, which the getters then read. */
#include <grp.h>
#include <pwd.h>

#include "runtime/sml/sml.h"

static const struct passwd* user;
static const struct group* group;

static int32_t found_user(const struct passwd* entry) { return (user = entry) != NULL; }
static int32_t found_group(const struct group* entry) { return (group = entry) != NULL; }

int32_t Posix_SysDB_getpwnam(const char* name) { return found_user(getpwnam(name)); }
int32_t Posix_SysDB_getpwuid(uid_t number) { return found_user(getpwuid(number)); }
GETTER(const char*, Posix_SysDB_Passwd_getName, user->pw_name)
GETTER(const char*, Posix_SysDB_Passwd_getDir, user->pw_dir)
GETTER(const char*, Posix_SysDB_Passwd_getShell, user->pw_shell)
GETTER(uint32_t, Posix_SysDB_Passwd_getUId, user->pw_uid)
GETTER(uint32_t, Posix_SysDB_Passwd_getGId, user->pw_gid)

int32_t Posix_SysDB_getgrnam(const char* name) { return found_group(getgrnam(name)); }
int32_t Posix_SysDB_getgrgid(gid_t number) { return found_group(getgrgid(number)); }
GETTER(const char*, Posix_SysDB_Group_getName, group->gr_name)
GETTER(uint32_t, Posix_SysDB_Group_getGId, group->gr_gid)
GETTER(char**, Posix_SysDB_Group_getMem, group->gr_mem)
