string boot
int64 seq
float64 stamp
uint8[] mac
interlock_msgs/Certificate certificate
int64 generation
float64 deadline
string hal_boot
