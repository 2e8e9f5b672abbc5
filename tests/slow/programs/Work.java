import java.util.stream.*;
import java.util.zip.*;

/** Threads, the JIT, the collector, native memory, a handled SIGSEGV and a child process. */
public class Work {
  static int length(String text) {
    try {
      return text.length();
    } catch (NullPointerException expected) {
      return -1;
    }
  }

  static long compress(int seed) {
    Deflater deflater = new Deflater();
    deflater.setInput(("text " + seed).repeat(5000).getBytes());
    deflater.finish();
    long bytes = deflater.deflate(java.nio.ByteBuffer.allocateDirect(100_000));
    deflater.end();
    return bytes;
  }

  public static void main(String[] arguments) throws Exception {
    System.out.println(IntStream.range(0, 500).parallel().mapToLong(Work::compress).sum());
    System.out.println(
        IntStream.range(0, 2_000_000).map(i -> length(i % 100_000 == 0 ? null : "n" + i)).sum());
    System.gc();
    System.out.println(new ProcessBuilder("echo", "child").inheritIO().start().waitFor());
  }
}
