#include "service/cache/purge_keeper.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "pipeline/support/status_macros.h"
#include "service/cache/seal.h"

namespace ingot::cache {
namespace {

constexpr char kKind[] = "purges";
constexpr absl::Duration kPollInterval = absl::Seconds(1);
// How long the start waits for the stores, if this machine holds entries and if it holds none.
constexpr absl::Duration kWarmStartPatience = absl::Seconds(3);
constexpr absl::Duration kColdStartPatience = absl::Milliseconds(250);
constexpr int kDeliveryRounds = 8;

absl::StatusOr<PurgeRecord> Open(const Value& sealed) {
  if (sealed == nullptr) return PurgeRecord();
  INGOT_ASSIGN_OR_RETURN(const std::string text, Unseal(PurgesKey(), *sealed));
  return PurgeRecord::Parse(text);
}

// Frees the room of the entries that `after` has put out of reach.
void EraseNewlyPurged(Tier& tier, const PurgeRecord& before, const PurgeRecord& after) {
  for (const auto& [tenant, purges] : after.tenants()) {
    const TenantPurges& earlier = before.Of(tenant);
    if (purges.everything != earlier.everything) tier.EraseTenant(tenant);
    for (const auto& [key, stamp] : purges.keys) {
      if (stamp != earlier.StampOf(key)) tier.Erase(tenant, earlier.StoredKey(key)).IgnoreError();
    }
  }
}

}  // namespace

PurgeKeeper::PurgeKeeper(const std::vector<Tier*>& tiers, CacheObserver* observer, bool follows)
    : observer_(observer), current_(std::make_shared<PurgeRecord>()) {
  bool warm = false;
  for (Tier* tier : tiers) {
    Holder& holder = holders_.emplace_back(Holder{tier, tier->traits()});
    if (holder.traits.placement == Placement::kMemory) holder.reading = absl::OkStatus();
    warm |= tier->UsedBytes().value_or(0) > 0;
  }
  for (Holder& holder : holders_) {
    if (holder.traits.placement == Placement::kLocal || !follows) Poll(holder);
  }
  if (!follows) return;
  for (Holder& holder : holders_) {
    if (holder.traits.placement == Placement::kMemory) continue;
    pollers_.emplace_back([this, &holder] {
      if (holder.traits.placement == Placement::kShared) Poll(holder);
      while (!closing_.WaitForNotificationWithTimeout(kPollInterval)) Poll(holder);
    });
  }
  absl::MutexLock lock(&mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(this, &PurgeKeeper::AllAreRead),
                          warm ? kWarmStartPatience : kColdStartPatience);
}

PurgeKeeper::~PurgeKeeper() {
  closing_.Notify();
  for (std::thread& poller : pollers_) poller.join();
}

std::shared_ptr<const PurgeRecord> PurgeKeeper::Current() const {
  absl::ReaderMutexLock lock(&mutex_);
  return current_;
}

absl::Status PurgeKeeper::Doubt(size_t index) const {
  const std::optional<absl::Status>& reading = holders_[index].reading;
  const auto is_read = [&] { return reading.has_value(); };
  absl::ReaderMutexLock lock(&mutex_, absl::Condition(&is_read));
  return *reading;
}

bool PurgeKeeper::AllAreRead() const {
  return std::ranges::all_of(holders_, [](const Holder& each) { return each.reading.has_value(); });
}

void PurgeKeeper::Refresh() {
  for (Holder& holder : holders_) Poll(holder);
}

void PurgeKeeper::Poll(Holder& holder) {
  if (holder.traits.placement == Placement::kShared) {
    ExchangeWithStore(holder);
  } else if (holder.traits.placement == Placement::kLocal) {
    absl::MutexLock lock(&adoption_);
    Adopt({}).IgnoreError();  // It is counted, and the next poll tries again.
  }
}

void PurgeKeeper::Count(const Holder& holder, Event event, const absl::Status& cause) const {
  if (observer_ != nullptr) observer_->OnCacheEvent(holder.traits.name, kKind, event, 1, cause);
}

PurgeKeeper::Exchange PurgeKeeper::ExchangeWith(const Holder& holder,
                                                const PurgeRecord& known) const {
  Exchange exchange;
  bool damaged = false;
  exchange.status = holder.tier->ChangePurges([&](const Value& sealed) -> Value {
    absl::StatusOr<PurgeRecord> held = Open(sealed);
    damaged = !held.ok();
    exchange.held = std::move(held).value_or(PurgeRecord());
    if (holder.traits.read_only || (exchange.held->Covers(known) && !damaged)) return nullptr;
    PurgeRecord merged = *exchange.held;
    merged.Merge(known);
    return MakeValue(Seal(PurgesKey(), merged.ToText()));
  });
  if (damaged) {
    Count(holder, Event::kCorrupt, absl::DataLossError("the record of purges is damaged"));
  }
  if (!exchange.status.ok()) {
    Count(holder, exchange.held ? Event::kWriteError : Event::kReadError, exchange.status);
  }
  return exchange;
}

PurgeKeeper::Exchange PurgeKeeper::ExchangeWithStore(Holder& store) {
  Exchange exchange = ExchangeWith(store, *Current());
  if (exchange.held && !Current()->Covers(*exchange.held)) {
    absl::MutexLock lock(&adoption_);
    Adopt(*exchange.held).IgnoreError();  // The store has the record, if the disk has not.
  }
  NoteReading(store, exchange);
  return exchange;
}

void PurgeKeeper::NoteReading(Holder& holder, const Exchange& exchange) {
  absl::MutexLock lock(&mutex_);
  holder.reading = exchange.held ? absl::OkStatus() : exchange.status;
}

absl::Status PurgeKeeper::Adopt(PurgeRecord record) {
  const std::shared_ptr<const PurgeRecord> before = Current();
  record.Merge(*before);
  absl::Status status;
  std::vector<std::pair<Holder*, Exchange>> exchanges;
  for (Holder& holder : holders_) {
    if (holder.traits.placement != Placement::kLocal) continue;
    const Exchange& exchange = exchanges.emplace_back(&holder, ExchangeWith(holder, record)).second;
    status.Update(exchange.status);
    if (!exchange.held) continue;
    record.Merge(*exchange.held);
    // Of the processes that share a disk, the first to learn of a purge erases for all.
    if (exchange.status.ok()) EraseNewlyPurged(*holder.tier, *exchange.held, record);
  }
  // Before the new keys are in use, so that no new entry goes with the old ones.
  for (const Holder& holder : holders_) {
    if (holder.traits.placement != Placement::kMemory) continue;
    EraseNewlyPurged(*holder.tier, *before, record);
  }
  auto adopted = std::make_shared<const PurgeRecord>(std::move(record));
  {
    absl::MutexLock lock(&mutex_);
    current_ = std::move(adopted);
  }
  for (const auto& [holder, exchange] : exchanges) NoteReading(*holder, exchange);
  return status;
}

// A store cannot change a record atomically, so this goes on until a read shows the purge.
absl::Status PurgeKeeper::Deliver(Holder& store, const PurgeRecord& record) {
  for (int round = 0; round < kDeliveryRounds; ++round) {
    const Exchange exchange = ExchangeWithStore(store);
    if (exchange.held && exchange.held->Covers(record)) return absl::OkStatus();
    if (!exchange.status.ok()) return exchange.status;
  }
  return absl::AbortedError("the store does not keep what is written to it");
}

absl::StatusOr<std::vector<std::string>> PurgeKeeper::Purge(absl::string_view tenant,
                                                            const std::optional<Key>& key) {
  // The stamp must be later than those of other replicas, whatever their clocks say.
  Refresh();
  std::vector<std::string> stores, failures;
  absl::ReleasableMutexLock lock(&adoption_);
  const std::shared_ptr<const PurgeRecord> before = Current();
  PurgeRecord record = *before;
  record.Add(tenant, key, absl::Now());
  if (const absl::Status status = Adopt(record); !status.ok()) {
    failures.push_back(absl::StrCat("the disk tier (", status.message(), ")"));
  }
  lock.Release();

  for (Holder& store : holders_) {
    if (store.traits.placement != Placement::kShared || store.traits.read_only) continue;
    if (const absl::Status status = Deliver(store, record); !status.ok()) {
      failures.push_back(absl::StrCat("the ", store.traits.name, " tier (", status.message(), ")"));
      continue;
    }
    stores.push_back(store.traits.name);
    if (key) store.tier->Erase(tenant, before->Of(tenant).StoredKey(*key)).IgnoreError();
  }
  if (failures.empty()) return stores;
  return absl::AbortedError(absl::StrCat("the purge could not be written to ",
                                         absl::StrJoin(failures, " or "),
                                         "; repeat it when that is mended"));
}

}  // namespace ingot::cache
