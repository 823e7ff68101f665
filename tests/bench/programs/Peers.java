import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Recording;
import one.profiler.AsyncProfiler;

/** Turns a peer on and off from within, since jcmd would take a JVM's start from the cores under measure. */
final class Peers {
    private Peers() {}

    /** An order is "async LIBRARY COMMAND" or "jfr SETTING VALUE", with tabs between the words. */
    static void obey(String order) throws IOException {
        String[] words = order.split("\t");
        if (words[0].equals("async")) {
            AsyncProfiler.getInstance(words[1]).execute(words[2]);
        } else {
            Recording recording = FlightRecorder.getFlightRecorder().getRecordings().getFirst();
            Map<String, String> settings = new HashMap<>(recording.getSettings());
            settings.put(words[1], words[2]);
            recording.setSettings(settings);
        }
    }
}
