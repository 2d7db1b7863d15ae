package tungsort.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.github.luben.zstd.ZstdOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorOutputStream;
import org.apache.hadoop.conf.Configuration;

/**
 * A compressed input that is cut, damaged or in another format must fail by name, unless it is a
 * whole file by its format's rules. Most checks read the file as a task does, which is quick; some
 * run the job.
 */
final class DamageChecks {
  static final List<String> CODECS = List.of("gzip", "zstd", "bzip2", "deflate", "lz4", "snappy");

  private static final Configuration CONF = new Configuration();
  private static final String FIRST = "pear\napple\npear\npear\npear\n";
  private static final String SECOND = "fig\ncherry\n";

  private final App app;
  private final String codec;
  private final Path file;
  private final boolean blocks; // Hadoop's block format, which has no checksum and may have no bytes
  private final byte[] joined; // two files end to end
  private final Map<Integer, String> wholeCuts = new HashMap<>(); // the text of each start of it that is whole

  private interface Reader {
    String text(Path file) throws IOException;
  }

  private DamageChecks(App app, String codec) throws IOException {
    this.app = app;
    this.codec = codec;
    file = Sorts.newDir().resolve("in" + Codecs.extension(codec, CONF));
    blocks = codec.equals("lz4") || codec.equals("snappy");
    byte[] first = compress(codec, FIRST, CONF);
    joined = join(first, compress(codec, SECOND, CONF));
    wholeCuts.put(first.length, FIRST);
    wholeCuts.put(joined.length, FIRST + SECOND);
    if (blocks) {
      wholeCuts.put(0, "");
    }
  }

  static void check(App app, boolean full) throws IOException {
    for (String codec : CODECS) {
      DamageChecks checks = new DamageChecks(app, codec);
      checks.checkCuts();
      checks.checkJobs(full);
      checks.checkFlippedBits(full ? 1 : 7);
      checks.checkOtherBytes();
      checks.checkLargeFile();
      if (checks.blocks) {
        checks.checkChunks();
      } else if (codec.equals("bzip2") && full) {
        checks.checkBzip2Blocks();
      }
      Expect.passed("cut, damaged and misnamed inputs with " + codec);
    }
  }

  private void checkCuts() throws IOException {
    for (int cut = 0; cut <= joined.length; cut++) {
      Optional<String> want = Optional.ofNullable(wholeCuts.get(cut));
      Expect.equal(want, read(Arrays.copyOf(joined, cut)), "the text of " + cut + " bytes of " + codec);
    }
  }

  /** The short checks run only the job with no bytes, which has nothing to sample or to share out. */
  private void checkJobs(boolean everyCut) throws IOException {
    for (int cut = 0; cut <= (everyCut ? joined.length : 0); cut++) {
      Optional<String> want =
          Optional.ofNullable(wholeCuts.get(cut))
              .map(text -> text.lines().sorted().map(line -> line + "\n").collect(Collectors.joining()));
      Optional<String> got = attempt(Arrays.copyOf(joined, cut), input -> Sorts.sorted(app, List.of("--partitions=1"), input));
      Expect.equal(want, got, "the sort of " + cut + " bytes of " + codec);
    }
  }

  /** Some bits of a header mean nothing. Without a checksum, only a change of length shows. */
  private void checkFlippedBits(int stride) throws IOException {
    for (int bit = 0; bit < joined.length * Byte.SIZE; bit += stride) {
      byte[] damaged = joined.clone();
      damaged[bit / Byte.SIZE] ^= (byte) (1 << bit % Byte.SIZE);
      String want = FIRST + SECOND;
      String got = read(damaged).orElse(want);
      // The reader ends a last line whose terminator was damaged, which adds a byte.
      boolean kept = blocks ? got.length() == want.length() || got.length() == want.length() + 1 : got.equals(want);
      Expect.that(kept, "no text is lost with bit " + bit + " of " + codec + " flipped: " + got);
    }
  }

  /** Bytes in another format fail, alone and before, between or after whole files. */
  private void checkOtherBytes() throws IOException {
    Map<String, byte[]> others = new HashMap<>();
    others.put("text", FIRST.getBytes(ISO_8859_1));
    others.put("text that starts like zlib with a dictionary", "80 lines\n".getBytes(ISO_8859_1));
    others.put("zeros", new byte[64]);
    for (String other : CODECS) {
      if (!other.equals(codec)) {
        others.put(other, compress(other, FIRST, CONF));
      }
    }
    for (Map.Entry<String, byte[]> other : others.entrySet()) {
      byte[] bytes = other.getValue();
      for (byte[] mixed : List.of(bytes, join(bytes, joined), join(join(joined, bytes), joined), join(joined, bytes))) {
        Expect.equal(Optional.empty(), read(mixed), "the text of " + other.getKey() + " in a file of " + codec);
      }
    }
  }

  /** The text fills a reader's buffers exactly, and more than once. */
  private void checkLargeFile() throws IOException {
    String text = SortChecks.numbers("", 60_000).substring(0, (256 << 10) - 1) + "\n";
    ByteArrayOutputStream halves = new ByteArrayOutputStream();
    halves.write(compress(codec, text.substring(0, text.length() / 2), CONF));
    halves.write(compress(codec, text.substring(text.length() / 2), CONF));
    byte[] bytes = halves.toByteArray();
    Expect.that(read(bytes).equals(Optional.of(text)), "a large file of " + codec + " reads back");
    Expect.that(read(Arrays.copyOf(bytes, bytes.length - 1)).isEmpty(), "a large file of " + codec + " needs its last byte");
  }

  /** A write that is larger than Hadoop's buffer makes one block of several chunks, and then an empty one. */
  private void checkChunks() throws IOException {
    Configuration small = new Configuration(CONF);
    small.setInt("io.compression.codec." + codec + ".buffersize", 100);
    String text = SortChecks.numbers("", 70);
    byte[] bytes = compress(codec, text, small);
    for (int cut = 1; cut <= bytes.length; cut++) {
      boolean whole = cut == bytes.length || cut == bytes.length - Integer.BYTES;
      Optional<String> want = whole ? Optional.of(text) : Optional.empty();
      Expect.equal(want, read(Arrays.copyOf(bytes, cut)), "the text of " + cut + " bytes of chunks of " + codec);
    }
  }

  /** Tries the cuts on both sides of the end of a stream's first block, and damage to the next one's mark. */
  private void checkBzip2Blocks() throws IOException {
    String text = SortChecks.numbers("", 30_000);
    ByteArrayOutputStream stream = new ByteArrayOutputStream();
    try (OutputStream out = new BZip2CompressorOutputStream(stream, BZip2CompressorOutputStream.MIN_BLOCKSIZE)) {
      out.write(text.getBytes(ISO_8859_1));
    }
    byte[] bytes = stream.toByteArray();
    Expect.that(read(bytes).equals(Optional.of(text)), "two blocks of bzip2 read back");
    int mark = secondBzip2Block(bytes);
    for (int cut = mark - 8; cut < mark + 16; cut++) {
      Expect.that(read(Arrays.copyOf(bytes, cut)).isEmpty(), "a cut near a block's end fails, at " + cut);
    }
    bytes[mark + 2] ^= 1;
    Expect.that(read(bytes).isEmpty(), "a block with a damaged mark fails");
  }

  /** Returns the byte in which the second block starts. Its mark is 48 bits, at any bit. */
  private static int secondBzip2Block(byte[] bytes) {
    long window = 0;
    for (int bit = 10 * Byte.SIZE; ; bit++) { // past the stream's header and the first mark
      window = window << 1 | bytes[bit / Byte.SIZE] >> (7 - bit % Byte.SIZE) & 1;
      if ((window & 0xffff_ffff_ffffL) == 0x3141_5926_5359L) {
        return (bit - 47) / Byte.SIZE;
      }
    }
  }

  private Optional<String> read(byte[] bytes) throws IOException {
    return attempt(bytes, SortChecks::read);
  }

  /** Returns what a reader makes of a file with these bytes, or nothing if it fails and names the file. */
  private Optional<String> attempt(byte[] bytes, Reader reader) throws IOException {
    Files.write(file, bytes);
    try {
      return Optional.of(reader.text(file));
    } catch (Exception e) { // a SparkException is checked, but Scala does not declare it
      Expect.that(String.valueOf(e.getMessage()).contains("cannot decompress file:" + file), "the failure names the file: " + e);
      return Optional.empty();
    }
  }

  /** Compresses as the sort's output does, but zstd with a checksum, as the zstd command does. */
  private static byte[] compress(String codec, String text, Configuration conf) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out =
        codec.equals("zstd") ? new ZstdOutputStream(bytes).setChecksum(true) : Codecs.compress(codec, bytes, conf)) {
      out.write(text.getBytes(ISO_8859_1));
    }
    return bytes.toByteArray();
  }

  private static byte[] join(byte[] first, byte[] second) {
    byte[] both = Arrays.copyOf(first, first.length + second.length);
    System.arraycopy(second, 0, both, first.length, second.length);
    return both;
  }
}
