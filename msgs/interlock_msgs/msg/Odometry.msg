float64 stamp
float64[] pose
uint32[] pose_shape
interlock_msgs/Twist twist
float64 blade
