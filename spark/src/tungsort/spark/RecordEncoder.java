package tungsort.spark;

import java.io.IOException;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeRowSerializerInstance;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.reflect.ClassTag;

/** Writes the bytes that a shuffle's serializer makes of a record, keeping none of them back. */
interface RecordEncoder {
  void encode(Object key, Object value) throws IOException;

  static RecordEncoder of(SerializerInstance serializer, BatchStream out) {
    if (serializer instanceof UnsafeRowSerializerInstance rows) {
      return ofRows(rows.org$apache$spark$sql$execution$UnsafeRowSerializerInstance$$dataSize, out);
    }
    SerializationStream stream = serializer.serializeStream(out);
    ClassTag<Object> anyClass = ClassTag.Object();
    return (key, value) -> {
      stream.writeKey(key, anyClass);
      stream.writeValue(value, anyClass);
      stream.flush();
    };
  }

  /**
   * Does the work of Spark SQL's serializer with one copy, and without its two locked streams.
   *
   * @param dataSize the exchange's "data size" metric, on which adaptive execution plans, or null
   */
  private static RecordEncoder ofRows(SQLMetric dataSize, BatchStream out) {
    return (key, value) -> {
      UnsafeRow row = (UnsafeRow) value;
      int size = row.getSizeInBytes();
      if (dataSize != null) {
        dataSize.add((long) size);
      }
      out.writeInt(size);
      out.writeMemory(row.getBaseObject(), row.getBaseOffset(), size);
    };
  }
}
