/* NetHostDB, NetProtDB and NetServDB. A lookup gives 1 if it found an entry, which the getters then
   read. */
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "runtime/sml/sml.h"

static const struct hostent* host;
static const struct protoent* protocol;
static const struct servent* service;

static int32_t found_host(const struct hostent* entry) { return (host = entry) != NULL; }
static int32_t found_protocol(const struct protoent* entry) { return (protocol = entry) != NULL; }
static int32_t found_service(const struct servent* entry) { return (service = entry) != NULL; }

static int32_t count_of(char** list) {
  int32_t count = 0;
  while (list[count] != NULL) ++count;
  return count;
}

int32_t NetHostDB_getHostName(char* buffer, size_t size) { return gethostname(buffer, size); }
int32_t NetHostDB_getByName(const char* name) { return found_host(gethostbyname(name)); }
int32_t NetHostDB_getByAddress(const void* address, socklen_t size) {
  return found_host(gethostbyaddr(address, size, AF_INET));
}
GETTER(const char*, NetHostDB_getEntryName, host->h_name)
GETTER(int32_t, NetHostDB_getEntryAddrType, host->h_addrtype)
GETTER(int32_t, NetHostDB_getEntryLength, host->h_length)
GETTER(int32_t, NetHostDB_getEntryAliasesNum, count_of(host->h_aliases))
GETTER(int32_t, NetHostDB_getEntryAddrsNum, count_of(host->h_addr_list))
const char* NetHostDB_getEntryAliasesN(int32_t index) { return host->h_aliases[index]; }
void NetHostDB_getEntryAddrsN(int32_t index, void* address) {
  memcpy(address, host->h_addr_list[index], host->h_length);
}

int32_t NetProtDB_getByName(const char* name) { return found_protocol(getprotobyname(name)); }
int32_t NetProtDB_getByNumber(int32_t number) { return found_protocol(getprotobynumber(number)); }
GETTER(const char*, NetProtDB_getEntryName, protocol->p_name)
GETTER(int32_t, NetProtDB_getEntryProto, protocol->p_proto)
GETTER(int32_t, NetProtDB_getEntryAliasesNum, count_of(protocol->p_aliases))
const char* NetProtDB_getEntryAliasesN(int32_t index) { return protocol->p_aliases[index]; }

/* The Basis Library swaps all 32 bits of a port, where C swaps the low 16. */
static int c_port(int32_t port) { return htons((uint16_t)ntohl(port)); }

int32_t NetServDB_getByName(const char* name, const char* transport) {
  return found_service(getservbyname(name, transport));
}
int32_t NetServDB_getByNameNull(const char* name) { return NetServDB_getByName(name, NULL); }
int32_t NetServDB_getByPort(int32_t port, const char* transport) {
  return found_service(getservbyport(c_port(port), transport));
}
int32_t NetServDB_getByPortNull(int32_t port) { return NetServDB_getByPort(port, NULL); }
GETTER(const char*, NetServDB_getEntryName, service->s_name)
GETTER(const char*, NetServDB_getEntryProto, service->s_proto)
GETTER(uint32_t, NetServDB_getEntryPort, htonl(ntohs((uint16_t)service->s_port)))
GETTER(int32_t, NetServDB_getEntryAliasesNum, count_of(service->s_aliases))
const char* NetServDB_getEntryAliasesN(int32_t index) { return service->s_aliases[index]; }
