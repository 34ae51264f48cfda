// A tour of Kotlin: formatting, exceptions, classes, collections, closures and 64-bit integers.

import kotlin.math.PI
import kotlin.math.sqrt

sealed interface Shape {
    val area: Double
}

data class Circle(val radius: Double) : Shape {
    override val area get() = PI * radius * radius
}

data class Rectangle(val width: Int, val height: Int) : Shape {
    override val area by lazy { width.toDouble() * height }
}

enum class Suit { CLUBS, HEARTS, SPADES }

class TooLarge(val size: Int) : RuntimeException("$size is too large")

fun formatting() {
    println("${-42} ${48879.toString(16)} ${7.toString().padStart(3, '0')} ${'a' + 2} größe")
    println("${sqrt(2.0)} ${1e-7} ${3f / 8} ${sqrt(-1.0)} ${"2.5e2".toDouble()} ${1e30.toInt()}")
    val shapes = listOf(Circle(1.5), Rectangle(2, 3).copy(height = 4))
    for (shape in shapes) println("$shape has area ${shape.area}, round: ${shape is Circle}")
}

fun attempt(action: () -> Any?) {
    try {
        print(action())
    } catch (tooLarge: TooLarge) {
        print("${tooLarge.message} by ${tooLarge.size - 10}")
    } catch (other: RuntimeException) {
        print(other::class.simpleName)
    } finally {
        println(" (tried)")
    }
}

fun exceptions(things: List<Any?>) {
    attempt { things[0] as Int + 1 }
    attempt { throw TooLarge(99) }
    attempt { things[1] as Int }
    attempt { things[2]!! }
    attempt { things[3] }
    attempt { things.size / (things.size - 3) }
    attempt { try { "x".toInt() } finally { print("unwinding ") } }
}

fun collections() {
    val words = "one fish two fish red fish blue fish".split(' ')
    println(words.groupingBy { it }.eachCount())
    println(words.distinct().sortedWith(compareBy({ it.length }, { it })))
    println(Suit.entries.associateWith { it.name.lowercase().reversed() })
    println(IntArray(2000) { it * it % 101 }.toSet().size)
}

fun closures() {
    var total = 0
    val adders = List(4) { step -> { total += step; total } }
    println(adders.map { it() } + total)
    val powers = sequence { for (shift in 0..62) yield(1L shl shift) }
    println(powers.filter { it % 10 == 6L }.take(5).toList())
}

fun wideIntegers() {
    val start = 0xcbf29ce484222325uL.toLong()
    val hash = "WebAssembly".fold(start) { sum, c -> (sum xor c.code.toLong()) * 1099511628211 }
    println("${hash.toULong().toString(16)} ${hash / 1000003} ${hash.toULong() % 1000003u}")
    println("${hash.countOneBits()} ${hash.rotateLeft(13)} ${hash ushr 40} ${(-1.5).toRawBits()}")
}

fun main() {
    formatting()
    exceptions(listOf(6, "seven", null))
    collections()
    closures()
    wideIntegers()
}
