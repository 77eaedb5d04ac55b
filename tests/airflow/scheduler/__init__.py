"""Scenarios on one real Airflow. As a package, so that it stops when they end and not when the session does."""
