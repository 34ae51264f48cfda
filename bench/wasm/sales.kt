// Collections and sequences: reads a shop's records from text, rejects bad ones, and makes reports.

class Dice(private var state: Long) {
    fun below(bound: Int): Int {
        state = state * 6364136223846793005L + 1442695040888963407L
        return (state ushr 33).toInt() % bound
    }
}

enum class Region { NORTH, SOUTH, EAST, WEST }

data class Line(val product: String, val count: Int, val cents: Long)

sealed interface Discount {
    data object None : Discount
    data class Percent(val rate: Int) : Discount
    data class Voucher(val cents: Long) : Discount
}

data class Sale(
    val day: Int,
    val customer: Int,
    val region: Region,
    val discount: Discount,
    val lines: List<Line>,
) {
    val total: Long
        get() {
            val gross = lines.sumOf { it.count * it.cents }
            return when (discount) {
                Discount.None -> gross
                is Discount.Percent -> gross * (100 - discount.rate) / 100
                is Discount.Voucher -> (gross - discount.cents).coerceAtLeast(0)
            }
        }
}

val products = listOf("red", "oak", "tin", "wool", "glass", "small").flatMap { kind ->
    listOf("lamp", "chair", "kettle", "rug", "shelf", "clock", "vase").map { "$kind $it" }
}

fun records(dice: Dice) = sequence {
    for (day in 1..90) {
        repeat(20 + dice.below(40)) {
            val discount = listOf("", "${dice.below(30)}%", "${dice.below(900)}")[dice.below(3)]
            val lines = (0..dice.below(5)).joinToString(",") {
                val product = dice.below(1 + dice.below(products.size))
                "${products[product]}:${dice.below(300) % 100}:${199 + 50 * product}"
            }
            yield("$day;${dice.below(500)};${Region.entries[dice.below(4)]};$discount;$lines")
        }
    }
}

fun parseDiscount(text: String) = when {
    text.isEmpty() -> Discount.None
    text.endsWith('%') -> Discount.Percent(text.dropLast(1).toInt())
    else -> Discount.Voucher(text.toLong())
}

fun parseSale(record: String): Sale {
    val (day, customer, region, discount, basket) = record.split(';')
    val lines = basket.split(',').map { it.split(':') }.map { (product, count, cents) ->
        require(count.toInt() > 0) { "nothing bought of $product" }
        Line(product, count.toInt(), cents.toLong())
    }
    val reduction = parseDiscount(discount)
    return Sale(day.toInt(), customer.toInt(), Region.valueOf(region), reduction, lines)
}

fun <K, V : Comparable<V>> Map<K, V>.top(count: Int) =
    entries.sortedWith(compareByDescending<Map.Entry<K, V>> { it.value }.thenBy { "${it.key}" })
        .take(count)

fun money(cents: Long) = "${cents / 100}.${(cents % 100).toString().padStart(2, '0')}"

fun report(sales: List<Sale>) = buildString {
    for ((region, local) in sales.groupBy { it.region }.toList().sortedBy { it.first }) {
        val totals = local.map { it.total }.sorted()
        val (loyal, casual) = local.groupingBy { it.customer }.eachCount().values
            .partition { it > 2 }
        appendLine("$region ${money(totals.sum())} ${money(totals[totals.size / 2])}")
        appendLine("loyal ${loyal.size}, casual ${casual.size}")
    }
    val revenue = sales.asSequence().flatMap { it.lines }.groupingBy { it.product }
        .fold(0L) { sum, line -> sum + line.count * line.cents }
    revenue.top(10).forEach { (product, cents) -> appendLine(product.padEnd(16) + money(cents)) }

    val daily = sales.groupBy({ it.day }, { it.total }).mapValues { it.value.sum() }
    val weekly = daily.values.asSequence().windowed(7) { it.sum() }
    appendLine("rises ${weekly.zipWithNext().count { (before, after) -> after > before }}")

    val together = sales.asSequence()
        .map { sale -> sale.lines.map { it.product }.distinct().sorted() }
        .flatMap { names -> names.flatMapIndexed { i, a -> names.drop(i + 1).map { a to it } } }
        .groupingBy { it }.eachCount()
    together.top(5).joinTo(this) { (pair, count) -> "$pair $count" }
}

const val QUARTERS = 10

fun main() {
    val dice = Dice(17)
    var accepted = 0
    var rejected = 0
    var checksum = 0L
    repeat(QUARTERS) {
        val sales = records(dice)
            .mapNotNull { runCatching { parseSale(it) }.onFailure { rejected++ }.getOrNull() }
            .toList()
        accepted += sales.size
        checksum = report(sales).fold(checksum) { sum, char -> (sum * 31 + char.code) % 1000000007 }
    }
    println("accepted $accepted, rejected $rejected")
    println("checksum $checksum")
}
