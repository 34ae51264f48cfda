// Generics and boxing: a table of sensor readings in B+ trees, with range scans and transactions.

class Dice(private var state: Long) {
    fun below(bound: Int): Int {
        state = state * 6364136223846793005L + 1442695040888963407L
        return (state ushr 33).toInt() % bound
    }
}

fun <T> MutableList<T>.cutFrom(index: Int): MutableList<T> =
    subList(index, size).let { tail -> tail.toMutableList().also { tail.clear() } }

class BTree<K : Comparable<K>, V : Any>(private val width: Int = 24) {
    private sealed class Node<K, V>(val keys: MutableList<K>)

    private class Leaf<K, V>(keys: MutableList<K>, val values: MutableList<V>) : Node<K, V>(keys) {
        var next: Leaf<K, V>? = null
    }

    private class Inner<K, V>(keys: MutableList<K>, val children: MutableList<Node<K, V>>) :
        Node<K, V>(keys)

    private var root: Node<K, V> = Leaf(mutableListOf(), mutableListOf())

    private fun Inner<K, V>.slot(key: K) =
        keys.binarySearch(key).let { if (it < 0) -it - 1 else it + 1 }

    private tailrec fun leafFor(key: K, node: Node<K, V> = root): Leaf<K, V> = when (node) {
        is Leaf -> node
        is Inner -> leafFor(key, node.children[node.slot(key)])
    }

    // Gives the new right sibling and its least key, if the node had to split.
    private fun insert(node: Node<K, V>, key: K, value: V): Pair<K, Node<K, V>>? {
        when (node) {
            is Leaf -> {
                val at = node.keys.binarySearch(key)
                require(at < 0) { "duplicate key $key" }
                node.keys.add(-at - 1, key)
                node.values.add(-at - 1, value)
                if (node.keys.size <= width) return null
                val right = Leaf(node.keys.cutFrom(width / 2), node.values.cutFrom(width / 2))
                right.next = node.next
                node.next = right
                return right.keys.first() to right
            }
            is Inner -> {
                val at = node.slot(key)
                val (least, sibling) = insert(node.children[at], key, value) ?: return null
                node.keys.add(at, least)
                node.children.add(at + 1, sibling)
                if (node.keys.size <= width) return null
                val right = Inner(node.keys.cutFrom(width / 2), node.children.cutFrom(width / 2))
                return node.keys.removeLast() to right
            }
        }
    }

    fun add(key: K, value: V) {
        val (least, sibling) = insert(root, key, value) ?: return
        root = Inner(mutableListOf(least), mutableListOf(root, sibling))
    }

    operator fun get(key: K): V? = leafFor(key).run { values.getOrNull(keys.binarySearch(key)) }

    // Leaves are never merged, and may become empty.
    fun remove(key: K): V? = leafFor(key).run {
        val at = keys.binarySearch(key)
        if (at < 0) null else values.removeAt(at).also { keys.removeAt(at) }
    }

    fun from(low: K): Sequence<Pair<K, V>> = generateSequence(leafFor(low)) { it.next }
        .flatMap { it.keys zip it.values }
        .dropWhile { it.first < low }
}

data class Stamp(val sensor: String, val time: Int) : Comparable<Stamp> {
    override fun compareTo(other: Stamp) = compareValuesBy(this, other, Stamp::sensor, Stamp::time)
}

data class Reading(val id: Long, val stamp: Stamp, val level: Double)

class Table {
    val byId = BTree<Long, Reading>()
    val byStamp = BTree<Stamp, Long>()

    fun delete(id: Long) = byId.remove(id)?.also { byStamp.remove(it.stamp) }

    fun insertAllOrNone(readings: List<Reading>): Boolean {
        val undo = ArrayList<() -> Unit>()
        try {
            for (reading in readings) {
                byId.add(reading.id, reading)
                undo += { byId.remove(reading.id) }
                byStamp.add(reading.stamp, reading.id)
                undo += { byStamp.remove(reading.stamp) }
            }
            return true
        } catch (duplicate: IllegalArgumentException) {
            undo.asReversed().forEach { it() }
            return false
        }
    }

    fun levels(start: Stamp, count: Int) = byStamp.from(start)
        .takeWhile { it.first.sensor == start.sensor }
        .take(count)
        .map { checkNotNull(byId[it.second]).level }
}

const val BATCHES = 9000

fun main() {
    val dice = Dice(41)
    val sensors = List(60) { "hall-${it % 6}/probe-$it" }
    fun anyStamp() = Stamp(sensors[dice.below(sensors.size)], dice.below(100000))
    val table = Table()
    var nextId = 0
    var refused = 0
    var deleted = 0
    var checksum = 0L
    repeat(BATCHES) {
        val batch = List(8) { Reading((nextId++).toLong(), anyStamp(), dice.below(4000) / 8.0) }
        if (!table.insertAllOrNone(batch)) refused++
        repeat(2) { if (table.delete(dice.below(nextId).toLong()) != null) deleted++ }
        checksum = (checksum * 31 + table.levels(anyStamp(), 12).sum().toLong()) % 1000000007
    }
    println("refused $refused, deleted $deleted")
    println("checksum $checksum")
}
