package ringprof.agent;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Writes the calling thread's context, a struct thread_context. The agent carries this class and defines it in the boot
 * loader, so the context's layout and its reader are always of one release.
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
    private static final ThreadLocal<ThreadContext> OWN = new ThreadLocal<>();

    private static boolean opened;

    private final Thread thread = Thread.currentThread();

    /** A platform thread's context is in the agent's table. */
    private final ByteBuffer inTable;

    /** A virtual thread's is on the heap, so it moves with the thread and goes when that does. */
    private final long[] onHeap;

    /** Java 8's only fence without Unsafe is a store to an atomic. A shared one would be fought over. */
    private final AtomicInteger fence = new AtomicInteger();

    private final byte[] digits = new byte[TRACE_ID_DIGITS + SPAN_ID_DIGITS];
    private final ByteBuffer digitWords = ByteBuffer.wrap(digits).order(ByteOrder.LITTLE_ENDIAN);

    private ThreadContext() {
        String kind = thread.getClass().getName();
        // A carrier's own context is at most that of whoever woke the virtual thread, so it is put where none looks.
        boolean platform = !kind.equals("java.lang.VirtualThread") && !kind.equals("jdk.internal.misc.CarrierThread");
        ByteBuffer slot = platform ? contextInTable() : null;
        inTable = slot == null ? null : slot.order(ByteOrder.LITTLE_ENDIAN);
        onHeap = slot == null ? new long[WORDS] : null;
    }

    /** Returns whether a jar that speaks this protocol may call the other methods. */
    public static synchronized boolean open(int protocol) {
        if (protocol == PROTOCOL && !opened) {
            // The agent checks that it can find the context of this thread.
            own();
            startReading(OWN);
            opened = true;
        }
        return protocol == PROTOCOL;
    }

    /** The calling thread's. No other thread may change it. */
    public static ThreadContext own() {
        ThreadContext own = OWN.get();
        if (own == null) {
            own = new ThreadContext();
            OWN.set(own);
        }
        return own;
    }

    public boolean isOwn() {
        return thread == Thread.currentThread();
    }

    /** The ids are in hexadecimal, and the flags are those of W3C Trace Context. */
    public void set(String traceId, String spanId, byte flags) {
        if (takeDigits(traceId, spanId)) {
            write(parse(0), parse(TRACE_ID_DIGITS / 2), parse(TRACE_ID_DIGITS), VALID | (flags & 0xff) << 8);
        } else {
            clear();
        }
    }

    /** A span with no parent in this JVM has just ended. The first release lacks this method. */
    @SuppressWarnings("deprecation") // Java 8 has no threadId().
    public void endRequest(String name, String traceId, String spanId, long nanoseconds) {
        if (takeDigits(traceId, spanId)) {
            ended(name, parse(0), parse(TRACE_ID_DIGITS / 2), parse(TRACE_ID_DIGITS), thread.getId(), nanoseconds);
        }
    }

    public void clear() {
        write(0, 0, 0, 0);
    }

    /** Words 0 to 3 mean nothing to a jar, but it may keep them, and write them back to undo a change. */
    public long word(int word) {
        return onHeap != null ? onHeap[word] : inTable.getLong(word * Long.BYTES);
    }

    /** (T) A thread that is stopped anywhere in here has a whole context or an invalid one. See link_capture(). */
    public void write(long traceFirst, long traceLast, long span, long state) {
        put(STATE_WORD, 0);
        fence.lazySet(0);
        put(0, traceFirst);
        put(1, traceLast);
        put(2, span);
        fence.lazySet(0);
        put(STATE_WORD, state);
        fence.lazySet(0);
    }

    private void put(int word, long value) {
        if (onHeap != null) {
            onHeap[word] = value;
        } else {
            inTable.putLong(word * Long.BYTES, value);
        }
    }

    @SuppressWarnings("deprecation") // This getBytes() is right for ASCII, and the only one that allocates nothing.
    private boolean takeDigits(String traceId, String spanId) {
        if (traceId.length() != TRACE_ID_DIGITS || spanId.length() != SPAN_ID_DIGITS) {
            return false;
        }
        traceId.getBytes(0, TRACE_ID_DIGITS, digits, 0);
        spanId.getBytes(0, SPAN_ID_DIGITS, digits, TRACE_ID_DIGITS);
        return true;
    }

    /** Sixteen digits, as the little-endian word whose bytes they spell. */
    private long parse(int at) {
        return fourBytes(digitWords.getLong(at)) | fourBytes(digitWords.getLong(at + Long.BYTES)) << 32;
    }

    /** All eight digits at once. A letter has bit 6 set, and its low bits are 9 short of its value. */
    private static long fourBytes(long ascii) {
        long values = (ascii & 0x0f0f0f0f0f0f0f0fL) + 9 * (ascii >>> 6 & 0x0101010101010101L);
        long bytes = (values << 4 | values >>> 8) & 0x00ff00ff00ff00ffL;
        long pairs = (bytes | bytes >>> 8) & 0x0000ffff0000ffffL;
        return (pairs | pairs >>> 16) & 0xffffffffL;
    }

    private static native void startReading(ThreadLocal<ThreadContext> own);

    private static native void ended(
            String name, long traceFirst, long traceLast, long span, long threadId, long nanoseconds);

    /** Returns null if the agent's table has no room for this thread. */
    private static native ByteBuffer contextInTable();
}
