// A large long-lived heap: indexes documents in a trie, and answers queries while it grows.

class Dice(private var state: Long) {
    fun below(bound: Int): Int {
        state = state * 6364136223846793005L + 1442695040888963407L
        return (state ushr 33).toInt() % bound
    }
}

class Document(val id: Int, val text: String)

class Posting(val document: Document, val positions: List<Int>)

class Trie {
    private val children = HashMap<Char, Trie>()
    val postings = ArrayList<Posting>()

    fun reach(word: String) = word.fold(this) { node, char -> node.children.getOrPut(char, ::Trie) }

    fun find(word: String): Trie? {
        var node = this
        for (char in word) node = node.children[char] ?: return null
        return node
    }

    fun subtree(): Sequence<Trie> =
        sequenceOf(this) + children.values.asSequence().flatMap { it.subtree() }
}

sealed interface Query {
    data class Word(val word: String) : Query
    data class Prefix(val start: String) : Query
    data class Phrase(val first: String, val second: String) : Query
    data class Both(val left: Query, val right: Query) : Query
    data class Without(val wanted: Query, val unwanted: Query) : Query
}

fun words(text: String) = buildList {
    val word = StringBuilder()
    for (char in text) {
        if (char.isLetter()) {
            word.append(char.lowercaseChar())
        } else if (word.isNotEmpty()) {
            add(word.toString())
            word.clear()
        }
    }
}

class Index {
    val root = Trie()

    fun add(document: Document) {
        val places = words(document.text).withIndex().groupBy({ it.value }, { it.index })
        for ((word, positions) in places) root.reach(word).postings += Posting(document, positions)
    }

    private fun postings(word: String) = root.find(word)?.postings.orEmpty()

    fun scores(query: Query): Map<Document, Int> = when (query) {
        is Query.Word -> postings(query.word).associate { it.document to it.positions.size }
        is Query.Prefix -> root.find(query.start)?.subtree().orEmpty()
            .flatMap { it.postings }.groupingBy { it.document }.eachCount()
        is Query.Phrase -> {
            val seconds = postings(query.second)
            postings(query.first).mapNotNull { first ->
                val at = seconds.binarySearchBy(first.document.id) { it.document.id }
                val following = seconds.getOrNull(at)?.positions.orEmpty()
                val count = first.positions.count { it + 1 in following }
                if (count > 0) first.document to 5 * count else null
            }.toMap()
        }
        is Query.Both -> {
            val right = scores(query.right)
            scores(query.left).filterKeys { it in right }
                .mapValues { (document, score) -> score + right.getValue(document) }
        }
        is Query.Without -> scores(query.wanted) - scores(query.unwanted).keys
    }

    fun best(query: Query) = scores(query).toList()
        .sortedWith(compareBy({ -it.second }, { it.first.id }))
        .take(5).map { it.first }
}

class Author(private val dice: Dice) {
    private val vocabulary = List(12000) {
        (0..1 + dice.below(3)).joinToString("") {
            "${"bdfghklmnprstv"[dice.below(14)]}${"aeiou"[dice.below(5)]}"
        }
    }

    private fun word() = vocabulary[dice.below(1 + dice.below(1 + dice.below(vocabulary.size)))]

    fun text() = buildString {
        repeat(2 + dice.below(6)) {
            append(word().replaceFirstChar { it.uppercaseChar() })
            repeat(3 + dice.below(10)) { append(' ').append(word()) }
            append(". ")
        }
    }

    fun query(depth: Int): Query = when (dice.below(if (depth == 0) 3 else 5)) {
        0 -> Query.Word(word())
        1 -> Query.Prefix(word().take(4))
        2 -> Query.Phrase(vocabulary[dice.below(20)], word())
        3 -> Query.Both(query(depth - 1), query(depth - 1))
        else -> Query.Without(query(depth - 1), query(depth - 1))
    }
}

const val DOCUMENTS = 4000

fun main() {
    val author = Author(Dice(23))
    val index = Index()
    var hits = 0
    var checksum = 0L
    for (id in 0 until DOCUMENTS) {
        index.add(Document(id, author.text()))
        if (id % 8 != 0) continue
        for (hit in index.best(author.query(2))) {
            hits++
            checksum = (checksum * 31 + hit.id + hit.text.indexOf('.')) % 1000000007
        }
    }
    println("postings ${index.root.subtree().sumOf { it.postings.size }}, hits $hits")
    println("checksum $checksum")
}
