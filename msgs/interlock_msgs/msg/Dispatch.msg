string boot
int64 seq
float64 stamp
uint8[] mac
string action
string id
string client
interlock_msgs/Goal[<=1] goal
