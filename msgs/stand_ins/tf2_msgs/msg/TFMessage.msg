# The fields, and so the type hash, are upstream's.
geometry_msgs/TransformStamped[] transforms
