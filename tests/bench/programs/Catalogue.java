import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A request's worth of ordinary work: filtering, sorting and building text. */
final class Catalogue {
    private record Item(int id, String name, int price) {}

    private final List<Item> items;

    Catalogue(int size) {
        items = IntStream.range(0, size).mapToObj(id -> new Item(id, "item " + id, id * 7919 % 1000)).toList();
    }

    String search(int seed) {
        return items.stream()
                .filter(item -> (item.id() + seed) % 4 == 0)
                .sorted(Comparator.comparingInt(Item::price))
                .map(item -> "{\"name\":\"" + item.name() + "\",\"price\":" + item.price() + "}")
                .collect(Collectors.joining(",", "[", "]"));
    }
}
