import java.util.function.LongConsumer;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;

/** Commits an event with each number. Its label repeats, so the JDK puts that in the pool of strings. */
public final class Numbered implements LongConsumer {
    @Name("test.Numbered")
    @StackTrace(false)
    static final class NumberedEvent extends Event {
        long number;
        String label = "a label that is long enough for the pool";
    }

    public Numbered() {}

    @Override
    public void accept(long number) {
        NumberedEvent event = new NumberedEvent();
        event.number = number;
        event.commit();
    }
}
