package tungsort.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import tungsort.spark.DistributedSort.Arguments;

/** The distributed sort's edges. spark/test compares a real run with GNU sort. */
final class SortChecks {
  private SortChecks() {}

  static void check() throws Exception {
    checkEveryCut();
    Expect.failure(() -> Arguments.parse("in"), "output directory");
    Expect.failure(() -> Arguments.parse("--partitions", "0", "in", "out"), "--partitions is \"0\"");
    Expect.failure(() -> Arguments.parse("-r", "in", "out"), "unknown option -r");
    try (App app = App.withPlugin(Map.of(Settings.MEMORY, "8m"))) {
      Expect.equal(List.of("", "", ""), sort(app, ""), "the parts of no input");
      Expect.equal("\n\n", String.join("", sort(app, "\n\n")), "the output of empty lines");
      String numbers = IntStream.range(0, 30_000).mapToObj(i -> i * 7919 % 30_000 + "\n").collect(Collectors.joining());
      for (String part : sort(app, numbers)) {
        Expect.that(part.length() > numbers.length() / 5, "sampling balances the parts");
      }
      Expect.failure(() -> sort(app, "x".repeat(8 << 20)), "exited with status 2: tungsort: ");
      Expect.failure(() -> run(app, App.WORK.resolve("absent"), App.WORK.resolve("out")), "no file matches");
      Expect.failure(() -> run(app, App.WORK.resolve("tungsort"), App.WORK), "already exists");
    }
    Expect.passed("the distributed sort's edges");
  }

  /** Each line is read once, wherever slices and buffers end. */
  private static void checkEveryCut() throws IOException {
    Path dir = Files.createTempDirectory(App.WORK, "cuts");
    Files.writeString(dir.resolve("a"), "\u00ef\u00bb\u00bfa\r\n\n\nb\rc\nlonger line\n", ISO_8859_1);
    Files.writeString(dir.resolve("b"), "");
    Files.writeString(dir.resolve("c"), "\n\u00ff\nend", ISO_8859_1);
    List<String> want = List.of("\u00ef\u00bb\u00bfa\r", "", "", "b\rc", "longer line", "", "\u00ff", "end");
    Configuration conf = new Configuration();
    List<Slice> files = Slice.ofFiles(List.of(dir.toString()), conf);
    for (int size = 1; size <= 32; size++) {
      for (int buffer : new int[] {1, 2, 3, 7, 64}) {
        List<String> got = new ArrayList<>();
        for (List<Slice> group : Slice.group(files, size)) {
          try (LineReader reader = new LineReader(group, conf, buffer)) {
            reader.forEachRemaining(line -> got.add(new String(line, ISO_8859_1)));
          }
        }
        Expect.equal(want, got, "the lines in slices of " + size + " and buffers of " + buffer);
      }
    }
  }

  private static List<String> sort(App app, String input) throws IOException {
    Path dir = Files.createTempDirectory(App.WORK, "sort");
    return run(app, Files.writeString(dir.resolve("in"), input), dir.resolve("out"));
  }

  private static List<String> run(App app, Path input, Path output) throws IOException {
    DistributedSort.run(app.spark, Arguments.parse("--partitions", "3", input.toString(), output.toString()));
    List<String> parts = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      parts.add(Files.readString(output.resolve("part-r-0000" + i)));
    }
    return parts;
  }
}
