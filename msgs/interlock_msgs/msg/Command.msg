float64 stamp
interlock_msgs/Twist twist
string owner
int64 generation
