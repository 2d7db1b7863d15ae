package tungsort.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;

/** The distributed sort's edges. {@link OrderChecks} compares it with GNU sort. */
final class SortChecks {
  private static final List<String> THREE_PARTS = List.of("--partitions", "3");
  private static final Configuration CONF = new Configuration();

  private final App app;

  private SortChecks(App app) {
    this.app = app;
  }

  static void check(boolean full) throws Exception {
    checkEveryCut();
    checkNames();
    try (App app = App.forSorts(Map.of(Settings.MEMORY, "8m"))) {
      SortChecks checks = new SortChecks(app);
      checks.checkEdges();
      checks.checkBalance(full);
      for (String codec : full ? DamageChecks.CODECS : List.of("zstd")) {
        checks.checkCompression(codec);
      }
      DamageChecks.check(app, full);
    }
    if (full) {
      try (App app = App.forSorts(Map.of("spark.io.compression.codec", "lzf", "spark.shuffle.checksum.enabled", "false"))) {
        Expect.equal("a\nb\n", Sorts.sorted(app, THREE_PARTS, file("b\na")), "the output under another codec");
      }
    }
  }

  private void checkEdges() throws Exception {
    Path empty = Sorts.run(app, THREE_PARTS, file(""));
    Expect.equal(List.of(0L, 0L, 0L), sizes(empty), "the parts of no input");
    Expect.equal("\n\n", Sorts.sorted(app, THREE_PARTS, file("\n\n")), "the output of empty lines");
    Expect.equal("a\0b\nc\0", Sorts.sorted(app, List.of("-z"), file("b\nc\0a")), "the output of -z");
    String longest = "x".repeat((4 << 20) / 5) + "\n";
    Expect.that(("a\n" + longest).equals(Sorts.sorted(app, List.of(), file(longest + "a"))), "a fifth of the budget fits");
    Expect.failure(() -> Sorts.run(app, List.of(), file("x" + longest)), "a line is too long", Settings.MEMORY);
    Expect.failure(() -> Sorts.run(app, List.of(), App.WORK.resolve("absent")), "no file matches");

    Plan plan = DistributedSort.parseOnExecutor(app.spark, List.of("-r", empty.toString(), empty.toString()));
    Expect.failure(() -> run(plan), "already exists");
    Plan wrong = DistributedSort.parseOnExecutor(app.spark, List.of("-k0", "in", "out"));
    Expect.that(wrong.problem().contains("count from 1"), "a bad key is named: " + wrong.problem());
    Expect.passed("the distributed sort's edges");
  }

  private Void run(Plan plan) throws IOException {
    SortJob.run(app.spark, plan);
    return null;
  }

  private void checkBalance(boolean full) throws Exception {
    expectBalance(THREE_PARTS, file(numbers("p".repeat(3000), 1000)));
    expectBalance(List.of("--partitions=3", "-k2,2nr"), file(numbers("same ", 30_000)));
    if (full) {
      // In a sorted file, the start says nothing of the rest.
      Path sorted = Sorts.run(app, List.of("--partitions=1", "--compression=gzip"), file(numbers("p".repeat(500), 30_000)));
      expectBalance(THREE_PARTS, sorted);
      expectBalance(THREE_PARTS, file(numbers("p".repeat(100_000), 500)));
    }
    Expect.passed("sampling balances the parts");
  }

  private void expectBalance(List<String> options, Path input) throws IOException {
    List<Long> sizes = sizes(Sorts.run(app, options, input));
    long total = sizes.stream().mapToLong(size -> size).sum();
    Expect.that(sizes.stream().allMatch(size -> size > total / 5), "the parts are about equal: " + sizes);
  }

  /** The output is read back as an input, with its _SUCCESS and checksums, and then cut short. */
  private void checkCompression(String codec) throws Exception {
    Path input = file(numbers("", 60_000));
    Path output = Sorts.run(app, List.of("--compression", codec, "--partitions=2", "-r"), input);
    String want = Sorts.gnuSort(List.of(), List.of(input));
    Expect.that(want.equals(Sorts.sorted(app, List.of(), output)), codec + " reads back");

    Path part = Sorts.parts(output).get(0);
    byte[] bytes = Files.readAllBytes(part);
    Path cut = Files.write(Sorts.newDir().resolve(part.getFileName()), Arrays.copyOf(bytes, bytes.length / 2));
    Expect.failure(() -> read(cut), "cannot decompress", cut.toString());
    Path plain = Sorts.write(cut, "not compressed at all\n");
    Expect.failure(() -> read(plain), "cannot decompress", plain.toString());
    Path none = Sorts.parts(Sorts.run(app, List.of("--compression", codec, "--partitions=1"), file(""))).get(0);
    Expect.equal("", read(none), "the text of an empty part");
    Expect.passed("compression with " + codec);
  }

  /** Each line is read once, wherever slices and buffers end. */
  private static void checkEveryCut() throws IOException {
    Path dir = Sorts.newDir();
    Sorts.write(dir.resolve("a"), "\u00ef\u00bb\u00bfa\r\n\n\nb\rc\nlonger line\n");
    Sorts.write(dir.resolve("b"), "");
    Sorts.write(dir.resolve("c"), "\n\u00ff\nend");
    String want = "\u00ef\u00bb\u00bfa\r\n\n\nb\rc\nlonger line\n\n\u00ff\nend\n";
    List<Slice> files = Inputs.list(List.of(dir.toString()), CONF);
    for (int size = 1; size <= 32; size++) {
      for (int buffer : new int[] {1, 2, 3, 7, 64}) {
        List<Slice> slices = Slice.group(files, size).stream().flatMap(List::stream).toList();
        Expect.equal(want, read(slices, buffer), "the lines in slices of " + size + " and buffers of " + buffer);
      }
    }
  }

  private static void checkNames() throws IOException {
    Path dir = Sorts.newDir();
    for (String name : List.of("a/1:0.log", "a/_x.log", "a/2.txt", "b/3.log", "_c/4.log", "s*r")) {
      Sorts.write(dir.resolve(name), "");
    }
    Map.of(
            "", "1:0.log 2.txt 3.log s*r",
            "/*/*.log", "1:0.log 3.log",
            "/{b/3.log,a/2.txt}", "3.log 2.txt",
            "/a/1:?.log", "1:0.log",
            "/a/_x.log", "_x.log",
            "/_*", "4.log",
            "/a/../s\\*r", "s*r")
        .forEach((pattern, want) -> Expect.equal(want, names(dir + pattern), "what " + pattern + " matches"));
    Expect.equal("1:0.log", names("file://" + dir + "/a/1:0.log"), "what a URI names");
    Expect.equal("3.log", names(Path.of("").toAbsolutePath().relativize(dir) + "/b"), "what a relative name names");
    Expect.equal(null, Inputs.path("app-10:00.log").toUri().getScheme(), "the scheme of a name with a colon");
    Expect.failure(() -> read(Sorts.write(dir.resolve("x.lz4"), "\u0004\"M\u0018d@")), "the lz4 command's format");
    Expect.passed("the names of inputs");
  }

  private static String names(String pattern) {
    try {
      return Inputs.list(List.of(pattern), CONF).stream().map(s -> s.file().getName()).collect(Collectors.joining(" "));
    } catch (IOException e) {
      return e.toString();
    }
  }

  static String read(Path file) throws IOException {
    return read(Inputs.list(List.of(file.toString()), CONF), 1 << 16);
  }

  private static String read(List<Slice> slices, int buffer) throws IOException {
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    for (Slice slice : slices) {
      try (SliceReader reader = new SliceReader(slice, (byte) '\n', CONF, new byte[buffer])) {
        reader.copyTo(text);
      }
    }
    return text.toString(ISO_8859_1);
  }

  static String numbers(String prefix, int count) {
    return IntStream.range(0, count).mapToObj(i -> prefix + i * 7919 % count + "\n").collect(Collectors.joining());
  }

  private static Path file(String text) throws IOException {
    return Sorts.write(Sorts.newDir().resolve("in"), text);
  }

  private static List<Long> sizes(Path output) throws IOException {
    List<Long> sizes = new ArrayList<>();
    for (Path part : Sorts.parts(output)) {
      sizes.add(Files.size(part));
    }
    return sizes;
  }
}
