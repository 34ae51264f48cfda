// Graph search: plans trips on a road map by several rules, and finds the cheapest spanning roads.

class Dice(private var state: Long) {
    fun below(bound: Int): Int {
        state = state * 6364136223846793005L + 1442695040888963407L
        return (state ushr 33).toInt() % bound
    }
}

data class Town(val x: Int, val y: Int) {
    fun blocksTo(other: Town) = kotlin.math.abs(x - other.x) + kotlin.math.abs(y - other.y)
}

enum class Surface(val minutes: Int, val toll: Int) { MOTORWAY(2, 9), STREET(4, 1), TRACK(7, 0) }

data class Road(val from: Town, val to: Town, val surface: Surface, val delay: Int)

interface Rule {
    fun cost(road: Road): Int
    fun estimate(from: Town, goal: Town): Int = 0
}

object Fastest : Rule {
    override fun cost(road: Road) = road.surface.minutes + road.delay
    override fun estimate(from: Town, goal: Town) = Surface.MOTORWAY.minutes * from.blocksTo(goal)
}

object Cheapest : Rule {
    override fun cost(road: Road) = 1 + road.surface.toll
}

class Avoiding(private val surface: Surface, private val base: Rule) : Rule by base {
    override fun cost(road: Road) = base.cost(road) * if (road.surface == surface) 5 else 1
}

class Heap<T>(private val order: Comparator<T>) {
    private val items = ArrayList<T>()

    fun add(item: T) {
        var at = items.size
        items.add(item)
        while (at > 0 && order.compare(item, items[(at - 1) / 2]) < 0) {
            items[at] = items[(at - 1) / 2]
            at = (at - 1) / 2
        }
        items[at] = item
    }

    fun poll(): T? {
        val last = items.removeLastOrNull() ?: return null
        val first = items.firstOrNull() ?: return last
        var at = 0
        while (2 * at + 1 < items.size) {
            var child = 2 * at + 1
            if (child + 1 < items.size && order.compare(items[child + 1], items[child]) < 0) child++
            if (order.compare(last, items[child]) <= 0) break
            items[at] = items[child]
            at = child
        }
        items[at] = last
        return first
    }
}

class Step(val town: Town, val spent: Int, val outlook: Int, val previous: Step?)

class Atlas(private val roads: List<Road>) {
    private val exits =
        roads.flatMap { listOf(it, it.copy(from = it.to, to = it.from)) }.groupBy { it.from }

    fun plan(start: Town, goal: Town, rule: Rule): Step? {
        val best = hashMapOf(start to 0)
        val frontier = Heap(compareBy<Step> { it.outlook })
        frontier.add(Step(start, 0, 0, null))
        while (true) {
            val step = frontier.poll() ?: return null
            if (step.town == goal) return step
            if (step.spent > best.getValue(step.town)) continue
            for (road in exits[step.town].orEmpty()) {
                val spent = step.spent + rule.cost(road)
                if (spent >= (best[road.to] ?: Int.MAX_VALUE)) continue
                best[road.to] = spent
                frontier.add(Step(road.to, spent, spent + rule.estimate(road.to, goal), step))
            }
        }
    }

    fun townsWithin(start: Town, hops: Int): Int {
        val seen = hashSetOf(start)
        var ring = listOf(start)
        repeat(hops) { ring = ring.flatMap { exits[it].orEmpty() }.map { it.to }.filter(seen::add) }
        return seen.size
    }

    fun spanningCost(rule: Rule): Int {
        val parents = HashMap<Town, Town>()
        fun leader(town: Town): Town {
            val path = generateSequence(town) { parents[it] }.toList()
            for (member in path.dropLast(1)) parents[member] = path.last()
            return path.last()
        }
        return roads.sortedBy(rule::cost).sumOf { road ->
            val (a, b) = leader(road.from) to leader(road.to)
            if (a == b) 0 else rule.cost(road).also { parents[a] = b }
        }
    }
}

const val SIDE = 90
const val TRIPS = 32

fun main() {
    val dice = Dice(5)
    val towns = List(SIDE * SIDE) { Town(it % SIDE, it / SIDE) }
    val roads = towns.flatMap { town ->
        listOf(town.copy(x = town.x + 1), town.copy(y = town.y + 1))
            .filter { it.x < SIDE && it.y < SIDE && dice.below(8) > 0 }
            .map { Road(town, it, Surface.entries[dice.below(3)], dice.below(4)) }
    }
    val atlas = Atlas(roads)
    val rules = listOf(Fastest, Cheapest, Avoiding(Surface.MOTORWAY, Fastest))
    var checksum = 0L
    var nearby = 0
    repeat(TRIPS) {
        val (start, goal) = List(2) { towns[dice.below(towns.size)] }
        nearby += atlas.townsWithin(start, 25)
        for (arrival in rules.mapNotNull { atlas.plan(start, goal, it) }) {
            val stops = generateSequence(arrival) { it.previous }.count()
            checksum = (checksum * 31 + arrival.spent * 1000 + stops) % 1000000007
        }
    }
    println("spanning ${rules.map(atlas::spanningCost)}")
    println("nearby $nearby")
    println("checksum $checksum")
}
