"""A throwaway gateway, sample servers and a scripted agent."""
