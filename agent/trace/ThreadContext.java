package ringprof.agent;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Writes the calling thread's record, a struct thread_context. The agent carries this class and defines it in the boot
 * loader, so the record's layout and its reader are always of one release.
 *
 * <p>Jars of every release call the public methods: never change one.
 */
public final class ThreadContext {
    private static final int PROTOCOL = 1;
    private static final int TRACE_ID_DIGITS = 32;
    private static final int SPAN_ID_DIGITS = 16;
    private static final int WORDS = 4;
    private static final int STATE_WORD = 3;
    private static final long VALID = 1;
    private static final byte[] DIGIT_VALUES = new byte[128];
    private static final ThreadLocal<ThreadContext> OWN = new ThreadLocal<>();

    private static boolean opened;

    static {
        for (int c = 0; c < DIGIT_VALUES.length; c++) {
            DIGIT_VALUES[c] = (byte) Math.max(Character.digit(c, 16), 0);
        }
    }

    /** A platform thread's record is in the agent's table. */
    private final ByteBuffer inTable;

    /** A virtual thread's is on the heap, so it moves with the thread and goes when that does. */
    private final long[] onHeap;

    /** Java 8's only fence without Unsafe is a store to an atomic. A shared one would be fought over. */
    private final AtomicInteger fence = new AtomicInteger();

    private ThreadContext() {
        String kind = Thread.currentThread().getClass().getName();
        // A carrier's own context is at most that of whoever woke the virtual thread, so it is put where none looks.
        boolean platform = !kind.equals("java.lang.VirtualThread") && !kind.equals("jdk.internal.misc.CarrierThread");
        ByteBuffer record = platform ? recordInTable() : null;
        inTable = record == null ? null : record.order(ByteOrder.LITTLE_ENDIAN);
        onHeap = record == null ? new long[WORDS] : null;
    }

    /** Returns whether a jar that speaks this protocol may call the other methods. */
    public static synchronized boolean open(int protocol) {
        if (protocol == PROTOCOL && !opened) {
            startReading(OWN);
            opened = true;
        }
        return protocol == PROTOCOL;
    }

    /** The ids are in hexadecimal, and the flags are those of W3C Trace Context. */
    public static void set(String traceId, String spanId, byte flags) {
        if (traceId.length() != TRACE_ID_DIGITS || spanId.length() != SPAN_ID_DIGITS) {
            clear();
            return;
        }
        ThreadContext own = OWN.get();
        if (own == null) {
            own = new ThreadContext();
            OWN.set(own);
        }
        own.write(parse(traceId, 0), parse(traceId, 16), parse(spanId, 0), flags);
    }

    public static void clear() {
        ThreadContext own = OWN.get();
        if (own != null) {
            own.put(STATE_WORD, 0);
            own.fence.lazySet(0);
        }
    }

    /** (T) A thread that is stopped anywhere in here has a whole record or an invalid one. See link_capture(). */
    private void write(long traceFirst, long traceLast, long span, byte flags) {
        put(STATE_WORD, 0);
        fence.lazySet(0);
        put(0, traceFirst);
        put(1, traceLast);
        put(2, span);
        fence.lazySet(0);
        put(STATE_WORD, VALID | (flags & 0xff) << 8);
        fence.lazySet(0);
    }

    private void put(int word, long value) {
        if (onHeap != null) {
            onHeap[word] = value;
        } else {
            inTable.putLong(word * Long.BYTES, value);
        }
    }

    /** Sixteen digits, as the little-endian word whose bytes they spell. With no loop, it compiles to straight code. */
    private static long parse(String hex, int at) {
        int first = fourDigits(hex, at) << 16 | fourDigits(hex, at + 4);
        int last = fourDigits(hex, at + 8) << 16 | fourDigits(hex, at + 12);
        return Long.reverseBytes((long) first << 32 | last & 0xffffffffL);
    }

    private static int fourDigits(String hex, int at) {
        return digit(hex, at) << 12 | digit(hex, at + 1) << 8 | digit(hex, at + 2) << 4 | digit(hex, at + 3);
    }

    private static int digit(String hex, int at) {
        return DIGIT_VALUES[hex.charAt(at) & 127];
    }

    private static native void startReading(ThreadLocal<ThreadContext> own);

    /** Returns null if the agent's table has no room for this thread. */
    private static native ByteBuffer recordInTable();
}
