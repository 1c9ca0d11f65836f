interlock_msgs/Derivation[] lineage
string[] joint_names
float64[] rows
uint32[] rows_shape
float64 dt
interlock_msgs/Envelope[] envelopes
