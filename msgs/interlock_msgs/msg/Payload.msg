string boot
int64 seq
float64 stamp
uint8[] mac
int64 number
interlock_msgs/Piece[] pieces
interlock_msgs/Piece[] erase
interlock_msgs/Piece[] occupy
