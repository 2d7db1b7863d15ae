package tungsort.spark;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** The lines of a file that start at or after one offset and before another. */
record Slice(Path file, long start, long end) implements Serializable {

  long size() {
    return end - start;
  }

  /** Returns a slice for each whole file that the patterns match, or that lies below a match. */
  static List<Slice> ofFiles(List<String> patterns, Configuration conf) throws IOException {
    List<Slice> files = new ArrayList<>();
    for (String pattern : patterns) {
      Path path = new Path(pattern);
      FileSystem fs = path.getFileSystem(conf);
      FileStatus[] matches = fs.globStatus(path);
      if (matches == null || matches.length == 0) {
        throw new FileNotFoundException("no file matches the input " + pattern);
      }
      addFiles(fs, matches, files);
    }
    return files;
  }

  private static void addFiles(FileSystem fs, FileStatus[] entries, List<Slice> files) throws IOException {
    Arrays.sort(entries);
    for (FileStatus entry : entries) {
      if (entry.isDirectory()) {
        addFiles(fs, fs.listStatus(entry.getPath()), files);
      } else {
        files.add(new Slice(entry.getPath(), 0, entry.getLen()));
      }
    }
  }

  /** Cuts large files and gathers small ones, so that each group but the last has the given size. */
  static List<List<Slice>> group(List<Slice> files, long groupSize) {
    List<List<Slice>> groups = new ArrayList<>();
    long room = 0;
    for (Slice file : files) {
      for (long start = file.start; start < file.end; ) {
        if (room == 0) {
          groups.add(new ArrayList<>());
          room = groupSize;
        }
        long size = Math.min(room, file.end - start);
        groups.get(groups.size() - 1).add(new Slice(file.file, start, start + size));
        start += size;
        room -= size;
      }
    }
    return groups;
  }
}
