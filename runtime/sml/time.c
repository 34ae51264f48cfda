/* Time, Date, timers, and the time that the process has used. */
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include "runtime/sml/sml.h"

int32_t Time_getTimeOfDay(int64_t* seconds, int64_t* microseconds) {
  struct timeval now = {0};
  const int status = gettimeofday(&now, NULL);
  *seconds = now.tv_sec;
  *microseconds = now.tv_usec;
  return status;
}

/* A date is set field by field and then used, or computed and then read field by field. */
static struct tm given, computed;
#define DATE_FIELD(name, field)                      \
  GETTER(int32_t, Date_Tm_get##name, computed.field) \
  SETTER(int32_t, Date_Tm_set##name, given.field)
DATE_FIELD(Sec, tm_sec)
DATE_FIELD(Min, tm_min)
DATE_FIELD(Hour, tm_hour)
DATE_FIELD(MDay, tm_mday)
DATE_FIELD(Mon, tm_mon)
DATE_FIELD(Year, tm_year)
DATE_FIELD(WDay, tm_wday)
DATE_FIELD(YDay, tm_yday)
DATE_FIELD(IsDst, tm_isdst)

int32_t Date_gmTime(const time_t* time) { return gmtime_r(time, &computed) != NULL ? 0 : -1; }
int32_t Date_localTime(const time_t* time) {
  tzset();
  return localtime_r(time, &computed) != NULL ? 0 : -1;
}
int64_t Date_mkTime(void) { return mktime(&given); }
size_t Date_strfTime(char* buffer, size_t size, const char* format) {
  return strftime(buffer, size, format, &given);
}

/* The seconds by which the zone's standard time lags behind UTC. */
double Date_localOffset(void) {
  const time_t now = time(NULL);
  struct tm universal;
  return difftime(mktime(gmtime_r(&now, &universal)), now);
}

int32_t MLton_Itimer_set(int32_t timer, int64_t interval_seconds, int64_t interval_microseconds,
                         int64_t first_seconds, int64_t first_microseconds) {
  const struct itimerval setting = {.it_interval = {interval_seconds, interval_microseconds},
                                    .it_value = {first_seconds, first_microseconds}};
  return setitimer(timer, &setting, NULL);
}

static struct rusage self, children, gc;

void MLton_Rusage_getrusage(UNUSED_STATE) {
  getrusage(RUSAGE_SELF, &self);
  getrusage(RUSAGE_CHILDREN, &children);
  /* The collector reads the wall clock, and the Basis Library subtracts its time from the user's.
   */
  const int64_t microseconds = (int64_t)(ingot_statistics().collector_nanoseconds / 1000);
  gc.ru_utime = (struct timeval){microseconds / 1000000, microseconds % 1000000};
  if (timercmp(&gc.ru_utime, &self.ru_utime, >)) gc.ru_utime = self.ru_utime;
}

#define USAGE(who)                                                         \
  GETTER(int64_t, MLton_Rusage_##who##_utime_sec, (who).ru_utime.tv_sec)   \
  GETTER(int64_t, MLton_Rusage_##who##_utime_usec, (who).ru_utime.tv_usec) \
  GETTER(int64_t, MLton_Rusage_##who##_stime_sec, (who).ru_stime.tv_sec)   \
  GETTER(int64_t, MLton_Rusage_##who##_stime_usec, (who).ru_stime.tv_usec)
USAGE(self)
USAGE(children)
USAGE(gc)
