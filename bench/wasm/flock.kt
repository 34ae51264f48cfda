// Doubles in small objects: birds steer by their neighbours, which a quadtree finds every frame.

import kotlin.math.roundToLong
import kotlin.math.sqrt

class Dice(private var state: Long) {
    fun between(low: Double, high: Double): Double {
        state = state * 6364136223846793005L + 1442695040888963407L
        return low + (high - low) * (state ushr 40) / (1 shl 24)
    }
}

data class Vector(val x: Double, val y: Double) {
    val length get() = sqrt(x * x + y * y)

    operator fun plus(other: Vector) = Vector(x + other.x, y + other.y)
    operator fun minus(other: Vector) = Vector(x - other.x, y - other.y)
    operator fun times(factor: Double) = Vector(x * factor, y * factor)
    fun limitedTo(limit: Double) = length.let { if (it > limit) this * (limit / it) else this }

    companion object {
        val ZERO = Vector(0.0, 0.0)
    }
}

inline fun <T> List<T>.total(part: (T) -> Vector) = fold(Vector.ZERO) { sum, it -> sum + part(it) }

inline fun <T> List<T>.mean(part: (T) -> Vector) = total(part) * (1.0 / size)

data class Bird(val place: Vector, val velocity: Vector)

sealed class Quadtree {
    class Leaf(val birds: List<Bird>) : Quadtree()
    class Branch(val centre: Vector, val quarters: List<Quadtree>) : Quadtree()

    fun visitNear(place: Vector, reach: Double, visit: (Bird) -> Unit) {
        when (this) {
            is Leaf -> birds.forEach { if ((it.place - place).length < reach) visit(it) }
            is Branch -> quarters.forEachIndexed { index, quarter ->
                val gapX = if (index % 2 == 0) place.x - centre.x else centre.x - place.x
                val gapY = if (index / 2 == 0) place.y - centre.y else centre.y - place.y
                if (gapX < reach && gapY < reach) quarter.visitNear(place, reach, visit)
            }
        }
    }
}

fun quadtreeOf(birds: List<Bird>): Quadtree {
    if (birds.size <= 8) return Quadtree.Leaf(birds)
    val centre = birds.mean { it.place }
    val (south, north) = birds.partition { it.place.y < centre.y }
    val quarters = listOf(south, north).flatMap { half ->
        half.partition { it.place.x < centre.x }.toList()
    }
    return Quadtree.Branch(centre, quarters.map(::quadtreeOf))
}

interface Urge {
    fun force(bird: Bird, near: List<Bird>): Vector
}

class Gather(private val weight: Double) : Urge {
    override fun force(bird: Bird, near: List<Bird>) =
        (near.mean { it.place } - bird.place) * weight
}

class Align(private val weight: Double) : Urge {
    override fun force(bird: Bird, near: List<Bird>) =
        (near.mean { it.velocity } - bird.velocity) * weight
}

class KeepApart(private val weight: Double) : Urge {
    override fun force(bird: Bird, near: List<Bird>) = near.total {
        val away = bird.place - it.place
        away * (weight / (0.1 + away.length * away.length))
    }
}

class StayHome(private val radius: Double) : Urge {
    override fun force(bird: Bird, near: List<Bird>) =
        if (bird.place.length > radius) bird.place * (-0.3 / radius) else Vector.ZERO
}

fun advance(birds: List<Bird>, urges: List<Urge>): List<Bird> {
    val tree = quadtreeOf(birds)
    return birds.map { bird ->
        val near = buildList { tree.visitNear(bird.place, 14.0) { add(it) } }
        val steering = urges.total { it.force(bird, near) }.limitedTo(0.5)
        val velocity = (bird.velocity + steering).limitedTo(3.0)
        Bird(bird.place + velocity, velocity)
    }
}

const val BIRDS = 1500
const val FRAMES = 150

fun main() {
    val dice = Dice(3)
    fun anywhere(reach: Double) = Vector(dice.between(-reach, reach), dice.between(-reach, reach))
    val urges = listOf(Gather(0.02), Align(0.1), KeepApart(0.4), StayHome(200.0))
    val start = List(BIRDS) { Bird(anywhere(200.0), anywhere(2.0)) }
    val speeds = DoubleArray(FRAMES)
    val end = (0 until FRAMES).fold(start) { birds, frame ->
        speeds[frame] = birds.map { it.velocity.length }.average()
        advance(birds, urges)
    }
    val checksum = end.map { (it.place.length * 100).roundToLong() }
        .reduce { sum, distance -> (sum * 31 + distance) % 1000000007 }
    println("speed ${(speeds.average() * 1e6).roundToLong()}")
    println("checksum $checksum")
}
